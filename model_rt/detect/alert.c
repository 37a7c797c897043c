#include "model_rt/detect/alert.h"

#include "model_rt/detect/tuning.h"

enum mrt_event mrt_alert_step(struct mrt_alert *alert, const struct mrt_alert_rule *rule,
                              float score, float instant, float threshold)
{
    const float calm = rule->close_ratio * threshold;
    if (alert->open)
        alert->evidence = instant < calm ? alert->evidence + 1 : 0;
    else if (score <= threshold)
        alert->evidence = 0;
    else if (instant > threshold)
        alert->evidence++;

    if (alert->evidence < (alert->open ? rule->close_after : rule->open_after))
        return MRT_NO_EVENT;
    alert->evidence = 0;
    alert->open = !alert->open;
    return alert->open ? MRT_OPENED : MRT_CLOSED;
}

struct mrt_alert_rule mrt_lasting_rule(uint32_t interval_ms)
{
    const uint32_t window = mrt_window_samples(interval_ms);
    return (struct mrt_alert_rule){MRT_CALM_SHARE, window / 3, window * 4 / 3};
}

enum mrt_event mrt_alert_step_lasting(struct mrt_alert *alert, const struct mrt_alert_rule *rule,
                                      float score, float instant, float threshold)
{
    if (!alert->open) {
        alert->wary -= alert->wary > 0;
        if (mrt_alert_step(alert, rule, score, instant, threshold) == MRT_NO_EVENT)
            return MRT_NO_EVENT;
        const uint32_t more = alert->wary ? alert->patience * MRT_RELAPSE_FACTOR : 1;
        alert->patience = more < MRT_MOST_PATIENCE ? more : MRT_MOST_PATIENCE;
        return MRT_OPENED;
    }
    const float calm = rule->close_ratio * threshold;
    const uint32_t patience = alert->patience ? alert->patience : 1; /* 0 if it was inherited */
    const uint32_t needed = rule->close_after * patience;
    alert->evidence = score >= calm ? 0 : alert->evidence + (instant < calm);
    if (alert->evidence < needed)
        return MRT_NO_EVENT;
    *alert = (struct mrt_alert){.patience = patience, .wary = needed * MRT_RELAPSE_FACTOR};
    return MRT_CLOSED;
}
