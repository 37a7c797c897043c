/* Each import has a file with "scratch-OST0001_UUID FULL", and DEACTIVATED after that if an
 * administrator has turned it off (lprocfs_server_uuid_seq_show in Lustre's obdclass). */
#include "agent/sources/storage/lustre_imports.h"

#include <stdio.h>

#include "agent/rules/storage.h"

/* A large site has a thousand imports, so while all is well they are read less often. The kernel's
 * log tells of a loss at once. */
enum { IMPORTS_A_READING = 32, MOST_FILE_SYSTEMS = 16 };

struct file_system {
    char name[16];
    size_t lost;
    char target[32], state[16]; /* of the first that is lost */
};

struct survey {
    size_t imports, count;
    struct file_system systems[MOST_FILE_SYSTEMS];
};

static struct file_system *find(struct survey *survey, const char *name)
{
    for (size_t i = 0; i < survey->count; i++)
        if (strcmp(survey->systems[i].name, name) == 0)
            return &survey->systems[i];
    return NULL;
}

/* An idle import disconnects by itself. A new one is being mounted, and a closed one unmounted. */
static void take_import(struct survey *survey, const char *line)
{
    const struct word target = scan_word(&line, ' '), state = scan_word(&line, ' ');
    const char *dash = memrchr(target.chars, '-', target.length);
    struct file_system seen = {""};
    if (!dash || !state.length)
        return;
    snprintf(seen.name, sizeof seen.name, "%.*s", (int)(dash - target.chars), target.chars);
    snprintf(seen.target, sizeof seen.target, "%s%.*s", seen.name, (int)strcspn(dash, "_\t "),
             dash);
    snprintf(seen.state, sizeof seen.state, "%.*s", (int)state.length, state.chars);
    struct file_system *system = find(survey, seen.name);
    if (!system && survey->count < MOST_FILE_SYSTEMS)
        *(system = &survey->systems[survey->count++]) = seen;
    survey->imports++;
    if (!system || scan_has_item("FULL IDLE NEW CLOSED", seen.state) || strstr(line, "DEACTIVATED"))
        return;
    if (!system->lost)
        *system = seen;
    system->lost++;
}

static void read_folder(struct probe *probe, struct survey *survey, const char *top,
                        const char *kind, const char *file)
{
    struct listing listing;
    probe_list(probe, &listing, "%s/fs/lustre/%s", top, kind);
    for (const char *name; (name = listing_next(&listing));) {
        probe_enter(probe, "%s/fs/lustre/%s/%s", top, kind, name);
        const char *line = probe_line(probe, file);
        if (line)
            take_import(survey, line);
    }
}

/* An import that wakes from idling connects for a moment, so a loss must be seen twice. */
void lustre_imports_read(struct probe *probe)
{
    static struct survey before;
    static size_t skipped;
    const struct rule_context ctx = probe_context(probe);
    bool in_doubt = rule_is_open(ctx, RULE_server_lost, NULL, CODE_LUSTRE);
    for (size_t i = 0; i < before.count; i++)
        in_doubt |= before.systems[i].lost != 0;
    if (!in_doubt && skipped++ < before.imports / IMPORTS_A_READING)
        return;
    struct survey now = {0};
    /* The files have moved from /proc to sysfs. */
    for (const char *const *top = (const char *[]){"proc", "sys", NULL}; *top && !now.imports;
         top++) {
        read_folder(probe, &now, *top, "mdc", "mds_server_uuid");
        read_folder(probe, &now, *top, "osc", "ost_server_uuid");
    }
    for (const struct file_system *system = now.systems; system < now.systems + now.count;
         system++) {
        const struct file_system *earlier = find(&before, system->name);
        if (!system->lost ||
            (earlier && earlier->lost && strcmp(earlier->target, system->target) == 0))
            lustre_judge(ctx, system->name, system->lost, system->target, system->state);
    }
    before = now;
    skipped = 0;
}
