#include "trainer/peers/envelope.h"

#include <math.h>

#define MARGIN 0.2F    /* of the range's edge */
#define CLOSING 0.005F /* each round, so that an old phase is forgotten */

static void widen(struct envelope *e, float value)
{
    e->low = e->seen ? fminf(e->low + CLOSING * (value - e->low), value) : value;
    e->high = e->seen ? fmaxf(e->high + CLOSING * (value - e->high), value) : value;
    e->usual += fmaxf(1 / (float)++e->seen, 0.1F) * (value - e->usual);
}

void envelope_step(struct envelope *e, float median, float floor, uint32_t round, uint32_t patience)
{
    const float least = fmaxf(floor / 2, (e->high - e->low) / 2);
    const bool above = median > e->high + fmaxf(MARGIN * fabsf(e->high), least);
    const bool below =
        median < e->low - fmaxf(MARGIN * fabsf(e->low), fminf(least, fabsf(e->low) / 2)) &&
        e->usual - median > floor / 2;
    const int side = e->seen < ENVELOPE_WARM_UP ? 0 : above - below;
    e->now = median;
    if (e->side && (side != e->side || (!e->held && e->rounds >= patience))) {
        if (!e->held)
            widen(e, e->extreme);
        e->side = 0;
        e->rounds = 0;
        e->held = false;
        widen(e, median);
    } else if (side) {
        e->first = e->rounds ? e->first : round;
        e->extreme = e->rounds++ && (median - e->extreme) * (float)side < 0 ? e->extreme : median;
        e->side = side;
    } else {
        widen(e, median);
    }
}
