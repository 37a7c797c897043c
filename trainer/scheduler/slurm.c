/* Slurm, through sinfo and scontrol. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/scan.h"
#include "trainer/scheduler/scheduler.h"
#include "trainer/util/subprocess.h"

struct row {
    const char *node, *state, *reason;
};

/* Of one node, or with null of all. The caller frees the text, which is null after a failure. */
static char *run_sinfo(const char *node, struct error *err)
{
    char only[320];
    struct blob output = {0};
    snprintf(only, sizeof only, "--nodes=%s", node ? node : "");
    subprocess_run((const char *[]){"sinfo", "--noheader", "--all", "--Node", "--format=%N|%T|%E",
                                    node ? only : NULL, NULL},
                   "", &output, err);
    return (char *)output.bytes;
}

static bool next_row(char **text, struct row *row)
{
    for (char *line; (line = scan_line(text));) {
        row->node = strsep(&line, "|");
        row->state = strsep(&line, "|");
        row->reason = line;
        if (row->reason)
            return true;
    }
    return false;
}

static bool list_drained(const struct scheduler *self, struct name_set *nodes, struct error *err)
{
    (void)self;
    char *const text = run_sinfo(NULL, err), *rest = text;
    if (!text)
        return false;
    for (struct row row; next_row(&rest, &row);)
        if (scan_prefix(row.reason, DRAIN_REASON_PREFIX))
            name_set_add(nodes, row.node);
    free(text);
    return true;
}

static bool is_out_of_service(const struct row *row)
{
    return strstr(row->state, "drain") || strstr(row->state, "down") ||
           strstr(row->state, "fail") || (*row->reason && strcmp(row->reason, "none") != 0);
}

static bool look_up(const struct scheduler *self, const char *node, enum node_standing *standing,
                    struct error *err)
{
    (void)self;
    char *const text = run_sinfo(node, err), *rest = text;
    if (!text)
        return false;
    struct row row;
    if (!next_row(&rest, &row) || strcmp(row.node, node) != 0)
        *standing = NODE_UNKNOWN;
    else
        *standing = is_out_of_service(&row) ? NODE_OUT_OF_SERVICE : NODE_IN_SERVICE;
    free(text);
    return true;
}

static bool drain(const struct scheduler *self, const char *node, const char *reason,
                  struct error *err)
{
    char node_word[300], reason_word[300];
    snprintf(node_word, sizeof node_word, "nodename=%s", node);
    snprintf(reason_word, sizeof reason_word, "reason=%s", reason);
    const char *const argv[] = {self->program, "update",    node_word,
                                "state=drain", reason_word, NULL};
    return subprocess_run(argv, "", NULL, err) == CALL_DONE;
}

const struct scheduler scheduler_slurm = {"slurm",      "Slurm", "scontrol",
                                          list_drained, look_up, drain};
