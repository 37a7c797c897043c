/* The tick's question "which process uses this, outside every job?", and its answer. Finding that
 * out means reading every process, so a worker thread does it, and only when asked. */
#ifndef AGENT_STATE_TRACING_H
#define AGENT_STATE_TRACING_H

#include <pthread.h>

#include "proto/catalogue.h"
#include "proto/picket.pb.h"

struct culprit {
    picket_Process process; /* its pid is 0 if no process explains the overhead */
    float amount;           /* its own use, in the metric's unit */
};

struct tracing {
    pthread_mutex_t lock;
    enum { TRACING_IDLE, TRACING_ASKED, TRACING_ANSWERED } state;
    enum metric metric;
    float excess; /* over what is usual, which the culprit has to explain */
    struct culprit answer;
};

void tracing_init(struct tracing *tracing);

/* For the tick. `metric` is one of overhead. A question takes the place of the one before. */
void tracing_ask(struct tracing *tracing, enum metric metric, float excess);
bool tracing_take_answer(struct tracing *tracing, struct culprit *answer);

/* For the worker. An answer to a question that is no longer asked is dropped. */
bool tracing_is_asked(struct tracing *tracing, enum metric *metric, float *excess);
void tracing_answer(struct tracing *tracing, enum metric metric, const struct culprit *answer);

#endif
