/* What the detector says of a sample, and why. */
#ifndef MODEL_RT_DETECT_VERDICT_H
#define MODEL_RT_DETECT_VERDICT_H

#include "model_rt/detect/alert.h"

/* Each term has its own alert, so that one fault does not hide another. Where several are open,
 * the first warning speaks for the sample. */
enum mrt_term {
    MRT_TERM_OVERHEAD,  /* use outside every job, against what is usual */
    MRT_TERM_RESPONSES, /* how the machine answers, against what its demand predicts */
    MRT_TERM_SOURCES,   /* a metric that stops while the others go on */
    MRT_TERM_PATTERNS,  /* demand and metrics of no known role, against the job's pattern */
    MRT_TERMS,
};

struct mrt_term_verdict {
    float score;     /* NaN if the term has nothing to judge */
    float instant;   /* the sample's own score */
    float threshold; /* NaN until the term watches */
    float departure; /* the sample where this is greatest explains an alert best */
    bool alert;
    bool notice; /* the alert is about demand alone, which is the job's business */
    enum mrt_event event;
    enum mrt_subject subject; /* of the metric that leads an alert of overhead or of responses */
};

struct mrt_verdict {
    int64_t time_ms;
    float score;           /* the highest term's, brought to `threshold`; NaN if there is none */
    float threshold;       /* NaN until the detector watches */
    bool blind;            /* the sample has none of the model's metrics */
    bool alert;            /* some term has one open, */
    bool warning;          /* and it is more than a notice */
    enum mrt_term leading; /* that term */
    uint32_t pattern;
    struct mrt_term_verdict terms[MRT_TERMS];
};

enum { MRT_MAX_CAUSES = 5 };

struct mrt_cause {
    uint32_t metric;
    float observed, expected; /* in the metric's own unit; a metric that has stopped is NaN */
    float weight;
};

/* The strongest cause first. */
struct mrt_explanation {
    size_t count;
    struct mrt_cause causes[MRT_MAX_CAUSES];
};

/* Puts a cause in its place, if it is among the strongest and differs from what was expected. */
void mrt_explanation_add(struct mrt_explanation *explanation, struct mrt_cause cause);

#endif
