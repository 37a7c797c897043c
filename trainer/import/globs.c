#include "trainer/import/globs.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/text.h"
#include "trainer/util/alloc.h"

/* The brackets of collectl's [CPU]User% and nvidia-smi's power.draw [W] stand for themselves. */
static char *to_pattern(const char *text)
{
    char *pattern = must_alloc(2 * strlen(text) + 1, 1), *out = pattern;
    for (const char *c = text; *c; *out++ = *c++)
        if (*c == '[' && (c == text || c[-1] == ' '))
            *out++ = '\\';
    return pattern;
}

/* A comma between a metric's labels ends nothing. */
static size_t item_length(const char *list)
{
    size_t length = 0;
    for (bool in_labels = false; list[length] && (in_labels || list[length] != ','); length++)
        in_labels = list[length] == '{' || (in_labels && list[length] != '}');
    return length;
}

struct globs globs_parse(const struct option_list *lists)
{
    struct globs globs = {0};
    for (size_t i = 0; i < lists->count; i++) {
        for (const char *rest = lists->items[i]; *rest; rest += *rest == ',') {
            char *item = must_exist(strndup(rest, item_length(rest)));
            rest += strlen(item);
            const char *text = text_trim(item);
            if (*text)
                APPEND(globs.all, globs.count) = (struct glob){must_copy(text), to_pattern(text)};
            free(item);
        }
    }
    return globs;
}

void globs_free(struct globs *globs)
{
    for (size_t i = 0; i < globs->count; i++) {
        free(globs->all[i].text);
        free(globs->all[i].pattern);
    }
    free(globs->all);
    *globs = (struct globs){0};
}

static bool match(struct globs *globs, const char *name, bool with_wildcards)
{
    bool found = false;
    for (size_t i = 0; i < globs->count; i++) {
        struct glob *glob = &globs->all[i];
        if (strcasecmp(glob->text, name) == 0 ||
            (with_wildcards && fnmatch(glob->pattern, name, FNM_CASEFOLD) == 0))
            found = glob->used = true;
    }
    return found;
}

bool globs_match(struct globs *globs, const char *name)
{
    return match(globs, name, true);
}

bool globs_name(struct globs *globs, const char *name)
{
    return match(globs, name, false);
}

void globs_warn_of_unused(const struct globs *globs, const char *flag)
{
    for (size_t i = 0; i < globs->count; i++)
        if (!globs->all[i].used)
            log_line("warning: nothing matches %s \"%.100s\"", flag, globs->all[i].text);
}

size_t glob_place(const char *list, const char *name)
{
    for (size_t place = 1; *list; place++) {
        char glob[64] = "";
        const size_t length = strcspn(list, " ");
        strncat(glob, list, length < sizeof glob ? length : sizeof glob - 1);
        if (fnmatch(glob, name, FNM_CASEFOLD) == 0)
            return place;
        list += length + (list[length] == ' ');
    }
    return 0;
}
