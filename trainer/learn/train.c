#include "trainer/learn/train.h"

#include <cblas.h>
#include <stdlib.h>

#include "model_rt/detector.h"
#include "model_rt/file.h"
#include "proto/host/log.h"
#include "proto/wire.h"
#include "trainer/alloc.h"
#include "trainer/learn/fit.h"
#include "trainer/learn/quantize.h"

/* A node with fewer samples does as well by warming up on its own. */
enum { BASELINE_MIN_SAMPLES = 2 * MRT_WARM_UP_SAMPLES };

/* The agent's own detector runs over the node's samples, so the baseline describes the quantized
 * network's residuals. The threshold comes from samples that the network was not trained on. */
static struct mrt_detector *fit_baseline(const struct mrt_model *model, const struct series *series,
                                         const struct scaled_series *scaled)
{
    struct mrt_detector *detector = mrt_detector_init(
        must_alloc(mrt_detector_bytes(model), 1), model, NULL, mrt_kernel_pick(mrt_cpu_features()));
    mrt_detector_set_scales(detector, scaled->center, scaled->scale);
    for (size_t row = 0; row < series->count; row++) {
        mrt_detector_hold_stage(detector, row < scaled->held_from ? MRT_FITTING : MRT_CALIBRATING);
        mrt_detector_step(detector, series->times[row],
                          series->values + row * model->shape.metrics);
    }
    return detector;
}

/* The ID is a hash of the file as it is with an ID of 0. */
static void write_file(struct mrt_model *model, struct mrt_baseline *baselines, size_t count,
                       struct blob *file)
{
    file->size = mrt_file_write(model, baselines, count, NULL);
    NEW(file->bytes, file->size);
    mrt_file_write(model, baselines, count, file->bytes);
    model->id = wire_hash(file->bytes, file->size);
    for (size_t i = 0; i < count; i++)
        baselines[i].model_id = model->id;
    mrt_file_write(model, baselines, count, file->bytes);
}

static void add_baselines(struct mrt_model *model, const struct dataset *dataset,
                          const struct scaling *scaling, struct progress *progress,
                          struct blob *file)
{
    struct mrt_detector **detectors = must_alloc(dataset->count, sizeof(void *));
    struct mrt_baseline *baselines = must_alloc(dataset->count, sizeof *baselines);
    size_t count = 0;
    progress_begin(progress, "calibrating", dataset->count);
    for (size_t node = 0; node < dataset->count && !progress->stopped; node++) {
        const struct series *series = &dataset->series[node];
        if (series->count >= BASELINE_MIN_SAMPLES) {
            detectors[node] = fit_baseline(model, series, &scaling->series[node]);
            baselines[count] = mrt_detector_baseline(detectors[node], series->node);
            count += baselines[count].usual.scores != 0;
        }
        progress_update(progress, node + 1);
    }
    if (!progress->stopped) {
        if (count < dataset->count)
            log_line("%zu of %zu nodes have too few samples for a baseline (%d); each will warm up "
                     "its own",
                     dataset->count - count, dataset->count, BASELINE_MIN_SAMPLES);
        write_file(model, baselines, count, file);
    }
    for (size_t node = 0; node < dataset->count; node++)
        free(detectors[node]);
    free(detectors);
    free(baselines);
}

bool train_model(const struct dataset *dataset, uint64_t seed, struct progress *progress,
                 struct blob *file, struct fault *why)
{
    const size_t samples = dataset_samples(dataset);
    if (samples < DATASET_MIN_SAMPLES)
        return FAIL(why, "gather more first",
                    "there are %zu samples, and training needs at least %d", samples,
                    DATASET_MIN_SAMPLES);
    log_line("training on %zu samples of %zu metrics from %zu node%s", samples,
             dataset->metrics.count, dataset->count, dataset->count == 1 ? "" : "s");
    /* The matrices are too small to gain from threads, and their number would change the sums. */
    openblas_set_num_threads(1);

    struct random random = {seed};
    struct scaling scaling;
    struct transformer net;
    scaling_fit(&scaling, dataset);
    transformer_init(&net, mrt_default_shape(dataset->metrics.count), &random);
    const struct fit_result loss = fit_network(&net, dataset, &scaling, &random, progress);

    size_t names_bytes;
    char *names = metrics_to_run(&dataset->metrics, &names_bytes);
    struct mrt_model model = {
        .samples = samples,
        .interval_ms = (uint32_t)dataset->interval_ms,
        .tuning = mrt_default_tuning,
        .names_bytes = (uint32_t)names_bytes,
        .names = names,
        .kinds = scaling.kinds,
        .scales = scaling.typical,
    };
    struct tape memory = {0};
    quantize(&net, &model, &memory);
    add_baselines(&model, dataset, &scaling, progress, file);
    tape_free(&memory);
    free(names);
    transformer_free(&net);
    scaling_free(&scaling);
    if (progress->stopped)
        return FAIL(why, "nothing was changed", "training was interrupted");
    log_line("loss on held-back samples: %.4f, from %.4f untrained", loss.trained, loss.untrained);

    struct mrt_file check;
    if (mrt_file_read(&check, file->bytes, file->size, why))
        return true;
    free(file->bytes);
    *file = (struct blob){0};
    why->remedy = "look for absurd values in the samples";
    return FAIL_IN(why, "training gave an unusable model");
}
