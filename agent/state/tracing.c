#include "agent/state/tracing.h"

void tracing_init(struct tracing *tracing)
{
    *tracing = (struct tracing){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void tracing_ask(struct tracing *tracing, enum metric metric, float excess)
{
    pthread_mutex_lock(&tracing->lock);
    tracing->state = TRACING_ASKED;
    tracing->metric = metric;
    tracing->excess = excess;
    pthread_mutex_unlock(&tracing->lock);
}

bool tracing_take_answer(struct tracing *tracing, struct culprit *answer)
{
    pthread_mutex_lock(&tracing->lock);
    const bool answered = tracing->state == TRACING_ANSWERED;
    if (answered) {
        *answer = tracing->answer;
        tracing->state = TRACING_IDLE;
    }
    pthread_mutex_unlock(&tracing->lock);
    return answered;
}

bool tracing_is_asked(struct tracing *tracing, enum metric *metric, float *excess)
{
    pthread_mutex_lock(&tracing->lock);
    const bool asked = tracing->state == TRACING_ASKED;
    *metric = tracing->metric;
    *excess = tracing->excess;
    pthread_mutex_unlock(&tracing->lock);
    return asked;
}

void tracing_answer(struct tracing *tracing, enum metric metric, const struct culprit *answer)
{
    pthread_mutex_lock(&tracing->lock);
    if (tracing->state == TRACING_ASKED && tracing->metric == metric) {
        tracing->answer = *answer;
        tracing->state = TRACING_ANSWERED;
    }
    pthread_mutex_unlock(&tracing->lock);
}
