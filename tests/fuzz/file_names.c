/* The names of a history's files, a line each, after a line for --exclude or --node-in-name. */
#include "tests/fuzz/fuzz.h"

#include <limits.h>

#include "trainer/import/file_names.h"
#include "trainer/util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = must_exist(strndup((const char *)data, size < NAME_MAX ? size : NAME_MAX));
    char *rest = text;
    const char *flag = strsep(&rest, "\n");
    struct globs globs = globs_parse(&(struct option_list){{flag}, 1});
    struct history_files files = {0};
    struct error err;
    for (const char *name; (name = strsep(&rest, "\n"));)
        APPEND(files.all, files.count) =
            (struct history_file){must_copy(name), NULL, file_name_shorten(name),
                                  .format = FORMAT_DCGMI, .excluded = globs_match(&globs, name)};
    file_names_give_nodes(&files, strstr(flag, NODE_IN_NAME) ? flag : NULL, &err);
    history_files_free(&files);
    globs_free(&globs);
    free(text);
    return 0;
}
