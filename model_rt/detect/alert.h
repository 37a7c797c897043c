/* Opens an alert when a high score persists, and closes it with hysteresis. */
#ifndef MODEL_RT_DETECT_ALERT_H
#define MODEL_RT_DETECT_ALERT_H

#include "model_rt/format/model.h"

enum mrt_event { MRT_NO_EVENT, MRT_OPENED, MRT_CLOSED };

struct mrt_alert {
    bool open;
    uint32_t evidence; /* samples that speak for a change of state */
};

/* `score` is smoothed and `instant` is the newest sample's own. One spike keeps the smoothed score
 * high for many samples, so only samples that are high themselves count towards opening, and it is
 * a run of calm samples that closes. */
enum mrt_event mrt_alert_step(struct mrt_alert *alert, const struct mrt_alert_rule *rule,
                              float score, float instant, float threshold);

#endif
