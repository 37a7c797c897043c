/* What the machine should answer to a sample's demand. Training builds its rows with this too. */
#ifndef MODEL_RT_DETECT_PREDICTOR_H
#define MODEL_RT_DETECT_PREDICTOR_H

#include "model_rt/format/model.h"
#include "model_rt/nn/linear.h"

struct mrt_prediction {
    const struct mrt_model *model;
    struct mrt_multiplier multiplier;
    float *row;     /* the inputs, standardised, and then their recent averages; 0 if never seen */
    bool *seen;     /* of each input */
    bool unsure[2]; /* of time per request, and of the rest: a load is missing, or was never seen */
};

void mrt_prediction_lay_out(struct mrt_prediction *prediction, const struct mrt_model *model,
                            const struct mrt_kernel *kernel, struct mrt_arena *arena);

/* Brings the row up to this sample. */
void mrt_prediction_read(struct mrt_prediction *prediction, const float *signals, bool follows);

/* A fan is predicted from the other fans, so for `output` its own reading is hidden in the row.
 * Returns whether it is such a one. */
bool mrt_prediction_hide(const struct mrt_prediction *prediction, size_t output, float *row);

/* Fills one expectation for each output, in its metric's unit, or NaN. */
void mrt_prediction_run(struct mrt_prediction *prediction, float *expected);

#endif
