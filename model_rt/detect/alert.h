/* Opens an alert when a high score persists, and closes it with hysteresis. */
#ifndef MODEL_RT_DETECT_ALERT_H
#define MODEL_RT_DETECT_ALERT_H

#include "model_rt/format/model.h"

enum mrt_event { MRT_NO_EVENT, MRT_OPENED, MRT_CLOSED };

/* Starts zeroed. */
struct mrt_alert {
    bool open;
    uint32_t evidence; /* samples that speak for a change of state */

    /* Only for mrt_alert_step_lasting. */
    uint32_t patience; /* how many times the rule's calm it takes to close */
    uint32_t wary;     /* samples left in which a new alert is a relapse */
};

/* Moves the alert on by one sample. */
typedef enum mrt_event mrt_alert_stepper(struct mrt_alert *alert, const struct mrt_alert_rule *rule,
                                         float score, float instant, float threshold);

/* For a score that is an average, beside the newest sample's own. One spike keeps an average high
 * for many samples, so only samples that are high themselves count towards opening, and it is a run
 * of calm samples that closes. */
mrt_alert_stepper mrt_alert_step;

/* For a score that is a window's median or least, which no spike moves. It opens in the same way.
 * A high sample only puts the closing off, and a fault that keeps coming back is waited for longer
 * each time, so that it stays one alert. */
mrt_alert_stepper mrt_alert_step_lasting;

/* The rule for that, for samples so far apart. */
struct mrt_alert_rule mrt_lasting_rule(uint32_t interval_ms);

#endif
