#include "trainer/forecast/features.h"

#include <stdlib.h>

#include "common/clock.h"
#include "model_rt/detect/detector.h"
#include "proto/metric_table.h"
#include "trainer/util/alloc.h"
#include "trainer/util/statistics.h"

enum { EARLIER_SAMPLES = 72 };

static bool is_in_slot(const struct failure *failure, const struct gpu_name *name)
{
    return !*failure->gpu || !*name->label || strcmp(failure->gpu, name->label) == 0 ||
           strcasecmp(failure->gpu, name->address) == 0 || strcmp(failure->gpu, name->uuid) == 0;
}

bool failure_is_of(const struct failure *failure, const struct unit_past *unit)
{
    return failure->time_ms >= unit->since_ms && failure->time_ms < unit->until_ms &&
           is_in_slot(failure, &unit->name);
}

/* A tenth of a metric's first value stands in for the floor that the catalogue would give. */
void features_score(const struct node_past *past, struct unit_past *unit)
{
    const size_t n = past->cases->channels.count - 1;
    uint8_t kinds[CASES_MOST_CHANNELS] = {0}, channels[CASES_MOST_CHANNELS];
    int8_t signs[CASES_MOST_CHANNELS];
    float floors[CASES_MOST_CHANNELS], noise[CASES_MOST_CHANNELS];
    for (size_t i = 0; i < n; i++) {
        channels[i] = (uint8_t)i;
        signs[i] = 1;
        floors[i] = 1;
        noise[i] = CATALOGUE_NOISE;
    }
    const struct mrt_model model = {.interval_ms = (uint32_t)past->cases->step_ms,
                                    .metrics = (uint32_t)n,
                                    .shape = {.channels = (uint32_t)n},
                                    .tuning = builtin_detector_tuning(),
                                    .kinds = kinds,
                                    .channels = channels,
                                    .signs = signs,
                                    .scales = floors,
                                    .noise = noise};
    void *memory = must_alloc(mrt_detector_bytes(&model), 1);
    struct mrt_detector *detector = NULL;
    for (size_t step = 0; step < past->steps; step++) {
        float *values = unit->steps + step * (n + 1);
        bool any = false;
        for (size_t i = 0; i < n; i++) {
            any |= !isnan(values[i]);
            floors[i] = !detector && fabsf(values[i]) > 0 ? fabsf(values[i]) / 10 : floors[i];
        }
        if (any && !detector)
            detector = mrt_detector_init(memory, &model, NULL, mrt_kernels);
        if (any)
            values[n] =
                mrt_detector_step(detector, past->grid_ms + (int64_t)step * past->cases->step_ms,
                                  MRT_NO_JOB_RECORDS, values)
                    .score;
    }
    free(memory);
}

/* `back` is 1 for the step that ends at the cut. */
static float value_at(const struct node_past *past, size_t unit, int64_t cut_ms, int64_t back,
                      size_t channel)
{
    const int64_t step = (cut_ms - past->grid_ms) / past->cases->step_ms - back;
    return step < 0 || step >= (int64_t)past->steps
               ? NAN
               : past->units[unit].steps[(size_t)step * past->cases->channels.count + channel];
}

static float mean_over(const struct node_past *past, size_t unit, int64_t cut_ms, int64_t nearest,
                       int64_t furthest, size_t channel)
{
    float total = 0, count = 0;
    const int64_t stride = (furthest - nearest) / EARLIER_SAMPLES + 1;
    for (int64_t back = nearest; back <= furthest; back += stride) {
        const float value = value_at(past, unit, cut_ms, back, channel);
        total += isnan(value) ? 0 : value;
        count += (float)!isnan(value);
    }
    return count > 0 ? total / count : NAN;
}

bool features_can_judge(const struct node_past *past, size_t unit, int64_t cut_ms)
{
    const size_t channels = past->cases->channels.count;
    const int64_t from_ms = cut_ms - (channels ? WINDOW_STEPS * past->cases->step_ms : 0);
    const struct unit_past *u = &past->units[unit];
    if (cut_ms <= u->since_ms || cut_ms > u->until_ms ||
        (cut_ms == past->cases->now_ms && u->last_ms < past->last_ms))
        return false;
    for (const struct failure *f = past->failures; f && f < past->failures + past->failure_count;
         f++)
        if (f->time_ms < cut_ms && f->end_ms > from_ms && failure_is_of(f, u))
            return false;
    for (size_t channel = 0; channel < channels; channel++)
        if (!isnan(mean_over(past, unit, cut_ms, 1, WINDOW_STEPS, channel)))
            return true;
    return !channels;
}

static void fill_facts(const struct node_past *past, size_t unit, int64_t cut_ms, float *values)
{
    static const double days[] = {2, 14, 90};
    const struct cases *c = past->cases;
    const struct unit_past *u = &past->units[unit];
    double facts[FACT_COUNT] = {0};
    int64_t mended_ms = u->first_ms;
    float *last_step = values + cases_width(c) - 1;
    for (size_t step = 0; step < WINDOW_STEPS; step++)
        *(last_step - step * cases_step_width(c)) = 0;
    for (size_t i = 0; i < past->failure_count && past->failures[i].time_ms < cut_ms; i++) {
        const struct failure *f = &past->failures[i];
        const double ago = (double)(cut_ms - f->time_ms) / DAY_MS;
        if (!failure_is_of(f, u)) {
            facts[FACT_NEIGHBOURS] += is_in_slot(f, &u->name) ? 0 : exp(-ago / 14);
            continue;
        }
        for (size_t k = 0; k < 3; k++)
            facts[FACT_FAILURES_2D + k] += exp(-ago / days[k]);
        facts[FACT_FAILURES]++;
        facts[FACT_DOWNTIME] = (double)(f->end_ms - f->time_ms) / HOUR_MS;
        mended_ms = f->end_ms > mended_ms ? f->end_ms : mended_ms;
        const size_t back = (size_t)((cut_ms - f->time_ms) / c->horizon_ms);
        if (back < WINDOW_STEPS)
            ++*(last_step - back * cases_step_width(c));
    }
    facts[FACT_IN_SERVICE] = fmax((double)(cut_ms - mended_ms) / HOUR_MS, 0);
    facts[FACT_AGE] = fmax((double)(cut_ms - u->first_ms) / HOUR_MS, 0);
    facts[FACT_POSITION] = (double)u->position;
    for (size_t i = 0; i < past->unit_count; i++)
        facts[FACT_GPUS] += past->units[i].first_ms < cut_ms && cut_ms <= past->units[i].until_ms;
    for (size_t i = 0; i < FACT_COUNT; i++)
        values[i] = (float)log1p(facts[i]);
}

static void fill_channel(const struct node_past *past, size_t unit, int64_t cut_ms, size_t channel,
                         float *values)
{
    const struct cases *c = past->cases;
    float *statistics = values + FACT_COUNT + STATISTIC_COUNT * channel;
    struct moments window = {0}, others = {0};
    float highest = NAN;
    for (size_t step = 0; step < WINDOW_STEPS; step++) {
        const float value = value_at(past, unit, cut_ms, (int64_t)(WINDOW_STEPS - step), channel);
        values[cases_features(c) + step * cases_step_width(c) + channel] = value;
        moments_add(&window, value);
        highest = fmaxf(highest, value);
    }
    for (size_t other = 0; other < past->unit_count; other++)
        if (other != unit)
            moments_add(&others, mean_over(past, other, cut_ms, 1, WINDOW_STEPS, channel));
    const float mean = window.count > 0 ? (float)window.mean : NAN;
    statistics[STATISTIC_MEAN] = mean;
    statistics[STATISTIC_HIGHEST] = highest;
    statistics[STATISTIC_DEVIATION] = (float)moments_deviation(&window);
    statistics[STATISTIC_SLOPE] =
        mean_over(past, unit, cut_ms, 1, WINDOW_STEPS / 2, channel) -
        mean_over(past, unit, cut_ms, WINDOW_STEPS / 2 + 1, WINDOW_STEPS, channel);
    statistics[STATISTIC_CHANGE] =
        mean - mean_over(past, unit, cut_ms, WINDOW_STEPS + 1,
                         WINDOW_STEPS + 1 + 3 * c->horizon_ms / c->step_ms, channel);
    statistics[STATISTIC_GAP] = others.count > 0 ? mean - (float)others.mean : NAN;
    for (size_t i = 0; i < STATISTIC_COUNT; i++)
        statistics[i] = isfinite(statistics[i]) ? statistics[i] : NAN;
}

void features_fill(const struct node_past *past, size_t unit, int64_t cut_ms, float *values)
{
    fill_facts(past, unit, cut_ms, values);
    for (size_t channel = 0; channel < past->cases->channels.count; channel++)
        fill_channel(past, unit, cut_ms, channel, values);
}
