#include "trainer/import/files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "proto/rows.h"
#include "trainer/import/file_names.h"
#include "trainer/import/input.h"
#include "trainer/util/alloc.h"

enum { MAX_DEPTH = 4 };

struct lister {
    struct history_files *files;
    struct globs *exclude;
    size_t root_length;
};

/* LDMS keeps the header of meminfo.1772323200 in meminfo.HEADER.1772323200, or meminfo.HEADER. */
static struct path find_header(const char *path)
{
    const char *dot = strrchr(path, '.');
    const bool rolled = dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")];
    const size_t stem = rolled ? (size_t)(dot - path) : strlen(path);
    struct path header;
    for (int stamped = 1; stamped >= 0; stamped--) {
        snprintf(header.text, sizeof header.text, "%.*s.HEADER%s", (int)stem, path,
                 stamped ? path + stem : "");
        if (access(header.text, F_OK) == 0)
            return header;
    }
    snprintf(header.text, sizeof header.text, "%s", path);
    return header;
}

static bool has_line(const struct opening *opening, const char *start)
{
    for (const char *at = opening->text; (at = strstr(at, start)); at++)
        if (at == opening->text || at[-1] == '\n')
            return true;
    return false;
}

static enum file_format format_of(const char *path, const struct opening *opening)
{
    if (glob_place("*.json *.json.gz", path) || strncmp(opening->text, "{\"", 2) == 0)
        return FORMAT_PROMETHEUS;
    return strstr(opening->text, "#Entity ") || strstr(opening->text, "# Entity ") ? FORMAT_DCGMI
                                                                                   : FORMAT_TABLE;
}

/* Collectors' own files have any suffix, or none. */
static bool is_collectors(const struct opening *opening)
{
    static const char *const starts[] = {"#Time",  "#Date",     "#UTC",           "# hostname;",
                                         "#group", "#datatype", ",result,table,", "timestamp, "};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (has_line(opening, starts[i]))
            return true;
    return has_line(opening, "# Collectl:") || fnmatch("index, *timestamp*", opening->text, 0) == 0;
}

/* Why a file that may well hold samples is not read, or null. */
static const char *obstacle(const char *name, const struct opening *opening)
{
    if (glob_place("*.xz *.zst *.bz2 *.zip *.xlsx *.tar.gz", name))
        return "unpack it, or save it as CSV";
    if (glob_place("*.raw *.raw.gz *.rawp *.rawp.gz", name) && has_line(opening, "# Collectl:"))
        return "turn it into plot files with `collectl -p FILE -P -f DIR`";
    if (glob_place("sa[0-9][0-9] sa[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]", name) &&
        !is_collectors(opening))
        return "turn it into text with `sadf -d FILE -- -A`";
    return NULL;
}

/* An earlier replay's scores are no history, nor are collectl's lists of processes and slabs. */
static bool holds_samples(const char *path, const char *name, bool quietly)
{
    const struct opening opening = input_opening(path);
    const char *why = obstacle(name, &opening);
    if (!why && (glob_place("*.HEADER *.HEADER.[0-9]* *.KIND *.KIND.[0-9]* *.prc *.prc.gz *.slb "
                            "*.slb.gz *.md",
                            name) ||
                 strncmp(opening.text, ROWS_SCORE_START, strlen(ROWS_SCORE_START)) == 0))
        return false;
    if (!why && (glob_place("*.csv *.tsv *.json *.csv.gz *.tsv.gz *.json.gz", name) ||
                 is_collectors(&opening) || format_of(path, &opening) == FORMAT_DCGMI ||
                 strcmp(find_header(path).text, path) != 0))
        return true;
    if (!why && strspn(opening.text, "0123456789") == 10 && opening.text[10] == '.')
        why = "it has no header, and no NAME.HEADER lies beside it";
    if (why && !quietly)
        log_line("warning: left out %s; %s", path, why);
    return false;
}

static void add_file(struct history_files *files, const char *path, const char *within,
                     bool excluded)
{
    const struct opening opening = input_opening(path);
    const bool headed = is_collectors(&opening);
    APPEND(files->all, files->count) = (struct history_file){
        must_copy(path), must_copy(headed ? path : find_header(path).text),
        file_name_shorten(within), .format = format_of(path, &opening), .excluded = excluded};
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Excluded files are listed too, since their names still show how the others' are made. */
static bool list_folder(struct lister *lister, const char *path, size_t depth, bool all_excluded,
                        struct error *err)
{
    struct dirent **entries;
    const int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0)
        return all_excluded || FAIL_FILE(err, "read", path);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const char *name = entries[i]->d_name;
        const struct path inner = path_join(path, name);
        const char *within = inner.text + lister->root_length;
        within += strspn(within, "/");
        const bool excluded = globs_match(lister->exclude, name) ||
                              globs_match(lister->exclude, within) ||
                              globs_name(lister->exclude, inner.text) || all_excluded;
        struct stat about = {0};
        ok = stat(inner.text, &about) == 0 || excluded || FAIL_FILE(err, "read", inner.text);
        if (S_ISDIR(about.st_mode) && depth < MAX_DEPTH)
            ok = list_folder(lister, inner.text, depth + 1, excluded, err);
        else if (S_ISREG(about.st_mode) && holds_samples(inner.text, name, excluded))
            add_file(lister->files, inner.text, within, excluded);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return ok;
}

bool history_files_list(struct history_files *files, const char *path, struct globs *exclude,
                        const char *node_in_name, struct error *err)
{
    struct stat about;
    *files = (struct history_files){0};
    if (stat(path, &about) != 0)
        return FAIL_FILE(err, "read", path);
    if (S_ISREG(about.st_mode))
        add_file(files, path, basename(path), false);
    else if (!S_ISDIR(about.st_mode))
        return FAIL(err, "save it to a file first", "%.300s is neither a file nor a folder", path);
    else if (!list_folder(&(struct lister){files, exclude, strlen(path)}, path, 0, false, err))
        return false;
    return file_names_give_nodes(files, node_in_name, err);
}

void history_files_free(struct history_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->all[i].path);
        free(files->all[i].header);
        free(files->all[i].name);
        free(files->all[i].node);
        free(files->all[i].source);
    }
    free(files->all);
    *files = (struct history_files){0};
}
