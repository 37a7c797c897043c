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

static bool score(struct mrt_detector *detector, struct playback *playback, struct error *err)
{
    const int64_t model_ms = detector->model->interval_ms;
    int64_t nearest_ms = 0;
    fputs(ROWS_SCORE_HEADER, stdout);
    while (playback_next(playback, err)) {
        char line[2048];
        struct text out = TEXT_IN(line);
        const int64_t step_ms = detector->started ? playback->time_ms - detector->time_ms : 0;
        if (!nearest_ms || llabs(step_ms - model_ms) < llabs(nearest_ms - model_ms))
            nearest_ms = step_ms;
        rows_score(
            &out, detector,
            mrt_detector_step(detector, playback->time_ms, MRT_NO_JOB_RECORDS, playback->values));
        fputs(line, stdout);
    }
    if (!playback->failed && nearest_ms && !mrt_model_suits(detector->model, nearest_ms, err))
        log_warning(err);
    return !playback->failed;
}

static bool replay(const struct mrt_file *file, const char *path, const char *node,
                   struct error *err)
{
    struct mrt_baseline baseline;
    struct playback playback = {0};
    const struct mrt_kernel *kernel = mrt_kernel_pick(mrt_cpu_features());
    const bool known = mrt_file_find(file, node, &baseline).size != 0;
    void *memory = malloc(mrt_detector_bytes(&file->model));
    bool ok = memory ? playback_open(&playback, path, &file->model, err)
                     : FAIL(err, "free some memory", "there is no memory for the model");
    if (ok) {
        log_line("scoring %s on the %s kernel%s", node, kernel->name,
                 known ? "" : "; the model has no baseline of that name, so it warms up first");
        ok = score(mrt_detector_init(memory, &file->model, known ? &baseline : NULL, kernel),
                   &playback, err);
    }
    playback_close(&playback);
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
