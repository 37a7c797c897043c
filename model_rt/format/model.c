#include "model_rt/format/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct mrt_tuning mrt_default_tuning = {
    .fast = 0.33F,
    .slow = 0.05F,
    .slow_share = {0.5F, 0},
    .level_weight = {0.25F, 0.85F},
    .level_ridge = 0.2F,
    .residual_ridge = 0.003F,
    .job_ridge = 0.005F,
    .drift = 2e-4F,
    .thresholds = {1.3F, 1.5F},
    .sigmas = 5,
    .alerts = {{0.95F, 4, 7}, {0.95F, 4, 5}},
};

struct mrt_shape mrt_default_shape(size_t channels)
{
    return (struct mrt_shape){.channels = (uint32_t)channels,
                              .layers = 2,
                              .width = 48,
                              .heads = 3,
                              .experts = 3,
                              .hidden = 96,
                              .window = 20};
}

const char *mrt_next_name(const char *name)
{
    return name + strlen(name) + 1;
}

const char *mrt_model_name(const struct mrt_model *model, size_t metric)
{
    const char *name = model->names;
    while (metric--)
        name = mrt_next_name(name);
    return name;
}

bool mrt_model_has_role(const struct mrt_model *model, enum mrt_role role)
{
    for (size_t i = 0; i < model->metrics; i++)
        if (model->meanings[i].role == role)
            return true;
    return false;
}

void mrt_format_id(uint64_t id, char text[MRT_ID_CHARS])
{
    snprintf(text, MRT_ID_CHARS, "%016" PRIx64, id);
}

bool mrt_model_suits(const struct mrt_model *model, int64_t interval_ms, struct error *err)
{
    const int64_t trained = model->interval_ms;
    return (interval_ms >= trained - trained / 10 && interval_ms <= trained + trained / 10) ||
           FAIL(err, "its scores may mislead: train a model at this interval",
                "the model was trained at an interval of %gs, and these samples are %gs apart",
                (double)trained / 1e3, (double)interval_ms / 1e3);
}
