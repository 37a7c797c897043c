#include "trainer/learn/train.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model_rt/file.h"
#include "trainer/alloc.h"
#include "trainer/commands/commands.h"
#include "trainer/commands/hints.h"
#include "trainer/history/history.h"
#include "trainer/retrain.h"

static bool from_history(const char *path, struct csv_hints hints, uint64_t seed, struct blob *file,
                         struct fault *why)
{
    struct stage stage;
    struct dataset dataset = {0};
    bool ok = history_open(&stage, path, hints, why) && history_to_dataset(&stage, &dataset, why);
    stage_close(&stage);
    ok = ok && train_model(&dataset, seed, &(struct progress){0}, file, why);
    dataset_free(&dataset);
    return ok;
}

static bool from_stores(const struct call *call, uint64_t seed, struct blob *file,
                        struct fault *why)
{
    struct store *stores = must_alloc(call->count, sizeof *stores);
    bool ok = true;
    for (size_t i = 0; ok && i < call->count; i++)
        ok = store_open(&stores[i], call->args[i], why);
    ok = ok && retrain(stores, call->count, seed, &(struct progress){0}, file, why);
    for (size_t i = 0; i < call->count; i++)
        store_close(&stores[i]);
    free(stores);
    return ok;
}

/* Before the work, not after it. */
static bool check_writable(const char *path, struct fault *why)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return !S_ISDIR(about.st_mode) ||
               FAIL(why, "give -o a file's name", "%.300s is a folder", path);
    char *copy = must_copy(path);
    const bool ok = access(dirname(copy), W_OK) == 0 || FAIL_FILE(why, "write", path);
    free(copy);
    return ok;
}

static int run(struct call *call)
{
    const char *history = NULL, *output = NULL;
    int64_t seed = 0;
    struct hint_flags hint_flags = {0};
    struct option options[] = {
        {"history", OPTION_TEXT, &history, "HIST",
         "train from a folder of NODE.csv files, not from stores"},
        {"output", OPTION_TEXT, &output, "MODEL", "write the model to this file", .letter = 'o'},
        {"seed", OPTION_COUNT, &seed, "N", "the same seed gives the same model (default 0)", 0,
         INT64_MAX},
        HINT_OPTIONS(hint_flags),
        {0},
    };
    cli_parse(call, options, 0, SIZE_MAX);
    const struct csv_hints hints = hints_from_flags(call, hint_flags);
    if (!history == !call->count)
        cli_refuse(call, "give either trainers' folders or --history");
    if (history && !output)
        cli_refuse(call, "--history needs -o MODEL");

    struct blob bytes = {0};
    struct mrt_file file;
    struct fault why;
    const bool ok = (!output || check_writable(output, &why)) &&
                    (history ? from_history(history, hints, (uint64_t)seed, &bytes, &why)
                             : from_stores(call, (uint64_t)seed, &bytes, &why)) &&
                    (!output || file_replace(output, bytes.bytes, bytes.size, 0644, &why)) &&
                    mrt_file_read(&file, bytes.bytes, bytes.size, &why);
    if (ok) {
        char id[MRT_ID_CHARS];
        mrt_format_id(file.model.id, id);
        printf("model %s: %zu KiB shared, %zu KiB of baselines\n", id, file.shared.size >> 10,
               file.baselines.size >> 10);
    }
    free(bytes.bytes);
    return ok ? EXIT_SUCCESS : log_error(&why);
}

const struct command command_train = {
    "train", "(DIR... [-o MODEL] | --history HIST -o MODEL) [--seed N]",
    "Train a model now, from trainers' stores or from history",
    "From stores, the model is also signed and published in each.", run};
