#include "model_rt/detect/verdict.h"

#include "model_rt/base/maths.h"

void mrt_explanation_add(struct mrt_explanation *explanation, struct mrt_cause cause)
{
    struct mrt_cause *causes = explanation->causes;
    size_t rank = explanation->count;
    while (rank && cause.weight > causes[rank - 1].weight)
        rank--;
    if (rank == MRT_MAX_CAUSES || !mrt_known(cause.weight) || cause.observed == cause.expected)
        return;
    explanation->count += explanation->count < MRT_MAX_CAUSES;
    memmove(causes + rank + 1, causes + rank, (explanation->count - 1 - rank) * sizeof *causes);
    causes[rank] = cause;
}
