#include "model_rt/whiten.h"

#include "model_rt/maths.h"

/* Factoring costs n/3 times as much as a distance, so it waits until the covariance has moved. */
#define REFACTOR_AFTER 0.03F

/* Smaller entries become 0 before they decay into subnormals, which are slow. */
#define NEGLIGIBLE 1e-10F

void mrt_whitener_lay_out(struct mrt_whitener *w, size_t n, float ridge, struct mrt_arena *arena)
{
    *w = (struct mrt_whitener){.n = n, .ridge = ridge};
    w->cov = mrt_take_floats(arena, mrt_triangle(n));
    w->factor = mrt_take_floats(arena, mrt_triangle(n));
    w->present = mrt_take_floats(arena, n);
    w->work = mrt_take_floats(arena, n);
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

static void subtract_scaled(float *restrict y, const float *restrict x, float scale, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] -= scale * x[i];
}

static void factor(struct mrt_whitener *w, uint32_t samples)
{
    const size_t n = w->n;
    const float belief = (float)samples / ((float)samples + 2 * (float)n);
    for (size_t j = 0, at = 0; j < n; at += n - j, j++) {
        float *cov = w->cov + at, *column = w->factor + at;
        for (size_t i = 0; i < n - j; i++) {
            cov[i] = mrt_abs(cov[i]) < NEGLIGIBLE ? 0 : cov[i];
            column[i] = cov[i] * belief * w->present[j] * w->present[j + i];
        }
        column[0] = cov[0] + w->ridge;
    }
    float *column = w->factor;
    for (size_t length = n; length; column += length, length--) {
        const float inverse = 1.0F / mrt_max(column[0], w->ridge);
        float *later = column + length;
        for (size_t k = 1; k < length; later += length - k, k++)
            subtract_scaled(later, column + k, column[k] * inverse, length - k);
        for (size_t i = 1; i < length; i++)
            column[i] = mrt_abs(column[i]) < NEGLIGIBLE ? 0 : column[i] * inverse;
        column[0] = inverse;
    }
    w->unfactored = 0;
}

float mrt_whitener_distance(struct mrt_whitener *w, const float *deviation, uint32_t samples)
{
    const size_t n = w->n;
    uint32_t changed = 0;
    for (size_t i = 0; i < n; i++) {
        const float present = mrt_known(deviation[i]) ? 1.0F : 0.0F;
        changed |= mrt_bits(present) ^ mrt_bits(w->present[i]);
        w->present[i] = present;
        w->work[i] = mrt_known(deviation[i]) ? deviation[i] : 0;
    }
    if (changed || w->unfactored > REFACTOR_AFTER)
        factor(w, samples);

    float squared = 0;
    const float *column = w->factor;
    for (size_t j = 0; j < n; column += n - j, j++) {
        const float fresh = w->work[j]; /* what the metrics before j do not explain */
        squared += fresh * fresh * column[0];
        subtract_scaled(w->work + j + 1, column + 1, fresh, n - j - 1);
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
