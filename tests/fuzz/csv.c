/* History, as the trainer reads it in any of its formats, and as the agent replays it. */
#include "tests/fuzz/fuzz.h"

#include "agent/scoring/playback.h"
#include "tests/support/toy_model.h"
#include "trainer/import/history.h"

static void ignore_sample(void *context, int64_t time_ms, const float *values)
{
    (void)context;
    (void)time_ms;
    (void)values;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct mrt_model *model;
    const char *path = fuzz_file(data, size);
    struct stage stage;
    struct dataset dataset = {0};
    struct error err;
    const struct history_source source = {path, .hints.interval_ms = size % 2 ? 1000 : 0};
    if (history_open(&stage, &source, &err))
        history_to_dataset(&stage, &dataset, &err);
    stage_close(&stage);
    dataset_free(&dataset);

    model = model ? model : toy_model(3);
    playback_read(path, model, ignore_sample, NULL, &err);
    return 0;
}
