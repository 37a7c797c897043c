#include "picket_guard.h"

/* The paper's power of the depth outgrows every float for a deep network and a high rate, while the
 * harmful variances that it reports begin near 1e17. */
#define GREATEST_VARIANCE_BOUND 1e9

double picket_guard_moment_bound(double products, double batch_size)
{
    return 20 * __builtin_sqrt(products) / batch_size;
}

double picket_guard_momentum_bound(double products, double batch_size, double momentum)
{
    return picket_guard_moment_bound(products, batch_size) /
           (momentum < 0.9999 ? 1 - momentum : 0.0001);
}

double picket_guard_variance_bound(double fan_in, unsigned depth, double learning_rate,
                                   double beta1, double beta2)
{
    /* The square of Adam's bias correction, at the first step or in the limit. */
    const double first = (1 - beta2) / ((1 - beta1) * (1 - beta1));
    const double growth = 1 + fan_in * learning_rate * learning_rate * (first > 1 ? first : 1);
    double bound = 1;
    while (depth-- && bound < GREATEST_VARIANCE_BOUND)
        bound *= growth;
    return bound < GREATEST_VARIANCE_BOUND ? bound : GREATEST_VARIANCE_BOUND;
}
