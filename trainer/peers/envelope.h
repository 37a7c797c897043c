/* The range that a job's median of one metric has kept to, and whether it has left it. */
#ifndef TRAINER_PEERS_ENVELOPE_H
#define TRAINER_PEERS_ENVELOPE_H

#include <stdbool.h>
#include <stdint.h>

enum { ENVELOPE_WARM_UP = 3 };

/* Starts zeroed. */
struct envelope {
    float low, high, usual, now;
    float extreme;        /* of this departure */
    uint32_t seen, first; /* `first` is the round that it left in */
    uint32_t rounds;      /* that it has been out */
    int side;             /* 1 above, -1 below, or 0 */
    bool held;            /* the departure is a fault, so it is not to become usual */
};

/* Unless it is `held`, a departure is taken for a phase of the job. The range widens to include it
 * when it ends, or after `patience` rounds. */
void envelope_step(struct envelope *e, float median, float floor, uint32_t round,
                   uint32_t patience);

#endif
