#include "trainer/learn/options.h"

struct training training_from_flags(struct learning_flags flags, struct progress *progress)
{
    return (struct training){
        .seed = (uint64_t)flags.seed,
        .false_alerts = flags.false_alerts > 0 ? flags.false_alerts : DEFAULT_FALSE_ALERTS,
        .patterns = (size_t)flags.patterns,
        .without = flags.no_refine ? NO_REFINE : 0,
        .progress = progress,
    };
}
