#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/commands/commands.h"
#include "agent/scoring/playback.h"
#include "common/files.h"
#include "common/log.h"
#include "model_rt/detect/detector.h"
#include "model_rt/format/file.h"
#include "proto/rows.h"

struct replay {
    const struct mrt_model *model;
    struct mrt_detector *detector;
    int64_t time_ms;         /* of the row before; -1 at the first */
    int64_t nearest_step_ms; /* of the steps between rows, the nearest to the model's interval */
};

static void score(void *context, int64_t time_ms, const float *values)
{
    struct replay *replay = context;
    struct mrt_detector *detector = replay->detector;
    const int64_t model_ms = replay->model->interval_ms;
    const int64_t step_ms = replay->time_ms < 0 ? 0 : time_ms - replay->time_ms;
    replay->time_ms = time_ms;
    if (!replay->nearest_step_ms ||
        llabs(step_ms - model_ms) < llabs(replay->nearest_step_ms - model_ms))
        replay->nearest_step_ms = step_ms;

    char line[2048];
    struct text out = TEXT_IN(line);
    const struct mrt_verdict verdict =
        mrt_detector_step(detector, time_ms, MRT_NO_JOB_RECORDS, values);
    rows_score(&out, replay->model, detector, &verdict);
    fputs(line, stdout);
}

static bool replay(const struct mrt_file *file, const char *path, const char *node,
                   struct error *err)
{
    struct mrt_baseline baseline;
    const struct mrt_kernel *kernel = mrt_kernel_pick(mrt_cpu_features());
    const bool known = mrt_file_find(file, node, &baseline).size != 0;
    void *memory = malloc(mrt_detector_bytes(&file->model));
    if (!memory)
        return FAIL(err, "free some memory", "there is no memory for the model");
    log_line("scoring %s on the %s kernel%s", node, kernel->name,
             known ? "" : "; the model has no baseline of that name, so it warms up first");
    struct replay replay = {
        &file->model, mrt_detector_init(memory, &file->model, known ? &baseline : NULL, kernel),
        -1};
    fputs(ROWS_SCORE_HEADER, stdout);
    const bool ok = playback_read(path, &file->model, score, &replay, err);
    if (ok && replay.nearest_step_ms && !mrt_model_suits(&file->model, replay.nearest_step_ms, err))
        log_warning(err);
    free(memory);
    return ok;
}

static int run(struct call *call)
{
    static struct mrt_file file;
    const char *node = NULL;
    struct option options[] = {
        {"name", OPTION_TEXT, &node, "NODE", "whose baseline to use (default: from NODE.csv)"},
        {0},
    };
    cli_parse(call, options, 2, 2);
    char stem[256];
    const char *path = call->args[1], *slash = strrchr(path, '/');
    snprintf(stem, sizeof stem, "%s", slash ? slash + 1 : path);
    char *dot = strrchr(stem, '.');
    if (dot && strcasecmp(dot, ".csv") == 0)
        *dot = '\0';

    struct blob bytes = {0};
    struct error err;
    const bool ok =
        file_read(call->args[0], MRT_MAX_FILE_BYTES, &bytes, &err) &&
        (mrt_file_read(&file, bytes.bytes, bytes.size, &err) || FAIL_IN(&err, call->args[0])) &&
        replay(&file, path, node ? node : stem, &err);
    free(bytes.bytes);
    return ok ? EXIT_SUCCESS : log_error(&err);
}

const struct command command_replay = {
    "replay", "MODEL FILE [--name NODE]", "Score a recording on this node's own processor",
    "It prints what `picket replay` writes. FILE is as `picket-agent record` wrote it, or - for\n"
    "stdin.",
    run};
