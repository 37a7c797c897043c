/* History, as the trainer reads it in CSV or from Prometheus, and as the agent replays it. */
#include "tests/fuzz/fuzz.h"

#include "agent/scoring/playback.h"
#include "tests/support/toy_model.h"
#include "trainer/import/history.h"
#include "trainer/import/prometheus.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct mrt_model *model;
    const char *path = fuzz_file(data, size);
    struct stage stage;
    struct dataset dataset = {0};
    struct playback playback = {0};
    struct error err;
    if (stage_open(&stage, &err) &&
        (size && data[0] == '{' ? prometheus_import(&stage, path, "n1", "metric", &err)
                                : csv_import(&stage, path, "n1", (struct csv_hints){0}, &err)) &&
        stage.node_count)
        history_to_dataset(&stage, &dataset, &err);
    stage_close(&stage);
    dataset_free(&dataset);

    model = model ? model : toy_model(3);
    for (bool more = playback_open(&playback, path, model, &err); more;)
        more = playback_next(&playback, &err);
    playback_close(&playback);
    return 0;
}
