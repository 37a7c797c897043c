#include "model_rt/detect/alert.h"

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
