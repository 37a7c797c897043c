#include "agent/sources/gpu/responses.h"

#include <math.h>

#include "proto/gpu_columns.h"

/* Coolers are sized for their cards, so cards of any size warm about alike at their full power. */
#define FULL_POWER_KELVIN 35.0
#define USUAL_LIMIT_WATTS 500.0 /* for a GPU that tells none */
#define COOLING_SECONDS 60.0

#define BUSY 0.5
#define AT_THE_LIMIT 0.85
#define NEAR_THE_LIMIT 0.5 /* power is a mean, and the driver caps its peaks */

/* The driver's reasons for a low clock. */
enum { CLOCK_WAS_SET = 0x2, POWER_CAP = 0x4 };

/* The greater, or the one that is known. */
static double greater(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}

static double excess_celsius(const struct source *source, const struct device *gpu, double seconds)
{
    struct gpu_past *past = gpu->memo;
    const double watts = device_value(source, gpu, GPU_POWER);
    if (isnan(watts))
        return NAN;
    const double kept = COOLING_SECONDS / (COOLING_SECONDS + seconds);
    past->heating_watts = greater(watts, watts + kept * (past->heating_watts - watts));
    past->top_limit_watts =
        greater(past->top_limit_watts, device_value(source, gpu, GPU_POWER_LIMIT));
    const double full_watts = past->top_limit_watts > 0 ? past->top_limit_watts : USUAL_LIMIT_WATTS;
    return device_value(source, gpu, GPU_TEMPERATURE) -
           FULL_POWER_KELVIN * past->heating_watts / full_watts;
}

/* Against the highest clock that it has shown: many cards never reach the one that they claim. */
static double clock_shortfall(const struct source *source, const struct device *gpu)
{
    struct gpu_past *past = gpu->memo;
    const double hertz = device_value(source, gpu, GPU_CLOCK);
    const double power_share =
        device_value(source, gpu, GPU_POWER) / device_value(source, gpu, GPU_POWER_LIMIT);
    const bool has_reasons = device_has(gpu, GPU_THROTTLE_REASONS);
    const uint64_t reasons = has_reasons ? gpu->now[GPU_THROTTLE_REASONS] : 0;
    past->top_hertz = greater(past->top_hertz, hertz);
    if (!(device_value(source, gpu, GPU_UTILIZATION) >= BUSY) || !(hertz > 0) ||
        (!has_reasons && isnan(power_share)))
        return NAN;
    const bool harmed = device_has(gpu, GPU_THROTTLED) && gpu->now[GPU_THROTTLED];
    const bool capped = reasons & POWER_CAP && !(power_share < NEAR_THE_LIMIT);
    if (power_share >= AT_THE_LIMIT || (!harmed && (capped || reasons & CLOCK_WAS_SET)))
        return 0;
    return 1 - hertz / past->top_hertz;
}

void gpu_responses_fold(const struct readings *readings, double seconds, float *sample)
{
    double excess = NAN, shortfall = NAN;
    EACH_DEVICE (gpu, readings) {
        excess = greater(excess, excess_celsius(readings->source, gpu, seconds));
        shortfall = greater(shortfall, clock_shortfall(readings->source, gpu));
    }
    sample[M_gpu_excess_celsius] = (float)excess;
    sample[M_gpu_clock_shortfall_ratio] = (float)shortfall;
}
