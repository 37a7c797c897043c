#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "model_rt/file.h"
#include "proto/host/files.h"
#include "proto/rows.h"
#include "trainer/alloc.h"
#include "trainer/commands/commands.h"
#include "trainer/commands/hints.h"
#include "trainer/history/history.h"

struct replay {
    struct mrt_file file;
    struct metrics metrics;
    struct stage stage;

    /* Of the node in hand. */
    struct mrt_detector *detector;
    struct path path;
    FILE *out;
    size_t samples, alerts;
};

static bool score_sample(void *context, int64_t time_ms, const float *values, struct fault *why)
{
    struct replay *replay = context;
    const struct mrt_verdict verdict = mrt_detector_step(replay->detector, time_ms, values);
    char line[2048];
    struct text out = TEXT_IN(line);
    rows_score(&out, replay->detector, verdict);
    replay->samples++;
    replay->alerts += verdict.event == MRT_OPENED;
    return fputs(line, replay->out) >= 0 || FAIL_FILE(why, "write", replay->path.text);
}

static bool replay_node(struct replay *replay, const struct staged_node *node, const char *dir,
                        struct fault *why)
{
    char name[NAME_MAX + 8];
    snprintf(name, sizeof name, "%s.csv", node->name);
    replay->path = path_join(dir, name);
    if (!(replay->out = fopen(replay->path.text, "we")))
        return FAIL_FILE(why, "write", replay->path.text);

    const struct mrt_model *model = &replay->file.model;
    struct mrt_baseline baseline;
    const bool known = mrt_file_find(&replay->file, node->name, &baseline).size != 0;
    if (!known)
        log_line("the model has no baseline for %s, so its first %d samples are a warm-up",
                 node->name, MRT_WARM_UP_SAMPLES);
    replay->detector =
        mrt_detector_init(must_alloc(mrt_detector_bytes(model), 1), model, known ? &baseline : NULL,
                          mrt_kernel_pick(mrt_cpu_features()));
    replay->samples = replay->alerts = 0;
    fputs(ROWS_SCORE_HEADER, replay->out);
    bool ok = stage_scan(&replay->stage, node, &replay->metrics, score_sample, replay, why);
    if (fclose(replay->out) != 0 && ok)
        ok = FAIL_FILE(why, "write", replay->path.text);
    free(replay->detector);
    if (ok) {
        text_defang(replay->path.text);
        printf("%s: %zu samples, %zu alert%s\n", replay->path.text, replay->samples, replay->alerts,
               replay->alerts == 1 ? "" : "s");
    }
    return ok;
}

static bool check_fit(struct replay *replay, struct fault *why)
{
    size_t absent = 0;
    const char *example = NULL;
    for (size_t i = replay->metrics.count; i--;) {
        if (metrics_find(&replay->stage.metrics, replay->metrics.names[i]) == METRIC_NOT_FOUND) {
            example = replay->metrics.names[i];
            absent++;
        }
    }
    if (absent == replay->metrics.count)
        return FAIL(why, "use a model that was trained on these metrics",
                    "the history has none of the model's metrics, such as %s", example);
    if (absent)
        log_line("warning: the history lacks %zu of the model's %zu metrics, such as %s; they are "
                 "left out of the score",
                 absent, replay->metrics.count, example);
    const int64_t interval_ms = history_interval(&replay->stage);
    if (interval_ms && !mrt_model_suits(&replay->file.model, interval_ms, why))
        log_warning(why);
    return true;
}

/* Scores are named as the history's files are, and would take their place. */
static bool check_apart(const char *history, const char *dir, struct fault *why)
{
    struct stat from, to;
    const char *slash = strrchr(history, '/');
    const bool clash =
        stat(history, &from) == 0 &&
        stat(S_ISDIR(from.st_mode) ? dir : path_join(dir, slash ? slash + 1 : history).text, &to) ==
            0 &&
        from.st_dev == to.st_dev && from.st_ino == to.st_ino;
    return !clash || FAIL(why, "give -o another folder",
                          "the scores would overwrite the history in %.300s", dir);
}

static bool replay_all(struct replay *replay, const char *history, struct csv_hints hints,
                       const char *dir, struct fault *why)
{
    metrics_add_run(&replay->metrics, replay->file.model.names, replay->file.model.names_bytes);
    if (replay->metrics.count != replay->file.model.shape.metrics)
        return FAIL(why, "train it again", "the model names a metric twice");
    bool ok = check_apart(history, dir, why) && history_open(&replay->stage, history, hints, why) &&
              check_fit(replay, why) && file_make_dirs(dir, 0777, why);
    for (size_t i = 0; ok && i < replay->stage.node_count; i++)
        ok = replay_node(replay, &replay->stage.nodes[i], dir, why);
    return ok;
}

static int run(struct call *call)
{
    const char *output = NULL;
    struct hint_flags hint_flags = {0};
    struct option options[] = {
        {"output", OPTION_TEXT, &output, "OUT", "the folder for the scores, NODE.csv",
         .letter = 'o'},
        HINT_OPTIONS(hint_flags),
        {0},
    };
    cli_parse(call, options, 2, 2);
    const struct csv_hints hints = hints_from_flags(call, hint_flags);
    if (!output)
        cli_refuse(call, "-o OUT is missing");

    struct replay replay = {0};
    struct blob bytes;
    struct fault why;
    const bool ok = file_read(call->args[0], MRT_MAX_FILE_BYTES, &bytes, &why) &&
                    (mrt_file_read(&replay.file, bytes.bytes, bytes.size, &why) ||
                     FAIL_IN(&why, call->args[0])) &&
                    replay_all(&replay, call->args[1], hints, output, &why);
    stage_close(&replay.stage);
    metrics_free(&replay.metrics);
    free(bytes.bytes);
    return ok ? EXIT_SUCCESS : log_error(&why);
}

const struct command command_replay = {
    "replay", "MODEL HIST -o OUT", "Score history as an agent would have",
    "Writes OUT/NODE.csv with timestamp,score,alert,pattern,metrics.", run};
