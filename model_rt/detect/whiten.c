#include "model_rt/detect/whiten.h"

#include "model_rt/base/maths.h"

/* Factoring costs n/3 times as much as a distance, so it waits until the covariance has moved. */
#define REFACTOR_AFTER 0.03F

/* Smaller entries become 0 before they decay into subnormals, which are slow. */
#define NEGLIGIBLE 1e-10F

enum { LANES = 4 };

void mrt_whitener_lay_out(struct mrt_whitener *w, size_t n, float ridge, const float *noise,
                          struct mrt_arena *arena)
{
    *w = (struct mrt_whitener){.n = n, .ridge = ridge, .noise = noise};
    w->cov = mrt_take_floats(arena, mrt_triangle(n));
    w->factor = mrt_take_floats(arena, n * mrt_round_up(n, LANES));
    w->inverse = mrt_take_floats(arena, n);
    w->present = mrt_take_floats(arena, n);
    w->work = mrt_take_floats(arena, mrt_round_up(n, LANES));
    w->keep = mrt_take_floats(arena, n);
}

void mrt_whitener_reset(struct mrt_whitener *w, const float *cov)
{
    const size_t bytes = mrt_triangle(w->n) * sizeof *w->cov;
    if (cov) {
        memcpy(w->cov, cov, bytes);
    } else {
        memset(w->cov, 0, bytes);
        for (size_t i = 0; i < w->n; i++)
            w->cov[mrt_diagonal(w->n, i)] = 1;
    }
    w->unfactored = 1;
}

/* y -= scale * x, from the lanes that hold `first` on. Whole lanes at fixed places let a store
 * reach the next column's load without a stall. */
static void subtract_scaled(float *restrict y, const float *restrict x, float scale, size_t first,
                            size_t stride)
{
    typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
    for (size_t i = first / LANES * LANES; i < stride; i += LANES)
        *(lanes *)(y + i) -= scale * *(const lanes *)(x + i);
}

static float flush(float x)
{
    return mrt_abs(x) < NEGLIGIBLE ? 0 : x;
}

static void factor(struct mrt_whitener *w, uint32_t samples)
{
    const size_t n = w->n, stride = mrt_round_up(n, LANES);
    const float belief = (float)samples / ((float)samples + 2 * (float)n);
    for (size_t j = 0; j < n; j++) {
        float *cov = w->cov + mrt_diagonal(n, j) - j, *column = w->factor + j * stride;
        for (size_t i = j; i < n; i++) {
            cov[i] = flush(cov[i]);
            column[i] = cov[i] * belief * w->present[j] * w->present[i];
        }
        column[j] = mrt_whitener_variance(w, j);
    }
    for (size_t j = 0; j < n; j++) {
        float *column = w->factor + j * stride;
        const float inverse = w->inverse[j] = 1.0F / mrt_max(column[j], w->ridge);
        for (size_t i = j / LANES * LANES; i <= j; i++)
            column[i] = 0;
        for (size_t k = j + 1; k < n; k++)
            subtract_scaled(w->factor + k * stride, column, column[k] * inverse, k, stride);
        for (size_t i = j + 1; i < n; i++)
            column[i] = flush(column[i] * inverse);
    }
    w->unfactored = 0;
}

float mrt_whitener_distance(struct mrt_whitener *w, const float *deviation, uint32_t samples)
{
    const size_t n = w->n, stride = mrt_round_up(n, LANES);
    float *work = w->work, *present = w->present;
    uint32_t changed = 0;
    for (size_t i = 0; i < n; i++) {
        const float known = mrt_known(deviation[i]) ? 1.0F : 0.0F;
        changed |= mrt_bits(known) ^ mrt_bits(present[i]);
        present[i] = known;
        work[i] = mrt_known(deviation[i]) ? deviation[i] : 0;
    }
    if (changed || w->unfactored > REFACTOR_AFTER)
        factor(w, samples);

    float squared = 0;
    for (size_t j = 0; j < n; j++) {
        const float fresh = work[j]; /* what the metrics before j do not explain */
        squared += fresh * fresh * w->inverse[j];
        subtract_scaled(work, w->factor + j * stride, fresh, j + 1, stride);
    }
    return squared;
}

/* cov = K cov K + weight * d d', where K is sqrt(1 - weight) for a metric that is present and 1
 * for a missing one. That keeps a missing metric's variance, and cov positive semidefinite. */
void mrt_whitener_learn(struct mrt_whitener *w, const float *deviation, float weight)
{
    const size_t n = w->n;
    const float fade = mrt_sqrt(1.0F - weight);
    float *restrict d = w->work, *restrict keep = w->keep, *restrict column = w->cov;
    for (size_t i = 0; i < n; i++) {
        d[i] = mrt_known(deviation[i]) ? deviation[i] : 0;
        keep[i] = mrt_known(deviation[i]) ? fade : 1.0F;
    }
    for (size_t j = 0; j < n; column += n - j, j++) {
        const float scaled = weight * d[j], kept = keep[j];
        for (size_t i = 0; i < n - j; i++)
            column[i] = column[i] * kept * keep[j + i] + scaled * d[j + i];
    }
    w->unfactored += weight;
}
