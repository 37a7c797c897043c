/* The range of each demand: the least and the greatest of its running medians, on any node. */
#include <math.h>
#include <stdlib.h>

#include "model_rt/detect/range.h"
#include "trainer/learn/draft.h"
#include "trainer/util/alloc.h"

static void widen_for_node(const struct draft *draft, size_t node, float *lows, float *highs)
{
    const struct mrt_model *model = &draft->model;
    struct mrt_range range;
    struct mrt_arena arena = {0};
    mrt_range_lay_out(&range, model, &arena);
    arena = (struct mrt_arena){must_alloc(arena.used, 1)};
    mrt_range_lay_out(&range, model, &arena);
    for (size_t sample = 0; sample < draft->dataset->series[node].count; sample++) {
        float signals[MRT_MAX_METRICS];
        draft_signals(draft, node, sample, signals);
        for (size_t i = 0; i < model->metrics; i++) {
            struct mrt_window *window = &range.windows[i];
            if (!window->size || isnan(signals[i]))
                continue;
            mrt_window_add(window, signals[i]);
            if (mrt_window_is_full(window)) {
                lows[i] = fminf(lows[i], mrt_window_median(window));
                highs[i] = fmaxf(highs[i], mrt_window_median(window));
            }
        }
    }
    free(arena.base);
}

/* An update only widens them. */
void draft_find_ranges(struct draft *draft)
{
    struct mrt_model *model = &draft->model;
    float *lows = DRAFT_NEW(draft, lows, model->metrics),
          *highs = DRAFT_NEW(draft, highs, model->metrics);
    for (size_t i = 0; i < model->metrics; i++) {
        lows[i] = model->lows ? model->lows[i] : NAN;
        highs[i] = model->highs ? model->highs[i] : NAN;
    }
    model->lows = lows;
    model->highs = highs;
    for (size_t node = 0; node < draft->dataset->count; node++)
        widen_for_node(draft, node, lows, highs);
    for (size_t i = 0; i < model->metrics; i++) {
        lows[i] = isnan(lows[i]) ? model->centers[i] - model->scales[i] : lows[i];
        highs[i] = isnan(highs[i]) ? model->centers[i] + model->scales[i] : highs[i];
    }
}
