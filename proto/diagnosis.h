/* What an alert of the detector is called, and what to do about it. */
#ifndef PROTO_DIAGNOSIS_H
#define PROTO_DIAGNOSIS_H

#include "model_rt/detect/verdict.h"

struct diagnosis {
    const char *name;  /* for programs */
    const char *words; /* that a message opens with */
    const char *remedy;
};

const struct diagnosis *diagnose(enum mrt_term term, const struct mrt_term_verdict *verdict);

#endif
