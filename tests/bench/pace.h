/* Times a step in a tight loop, and then once a second, when the caches have gone cold. */
#ifndef TESTS_BENCH_PACE_H
#define TESTS_BENCH_PACE_H

#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"

enum { HOT_ROUNDS = 21, HOT_STEPS = 1000, MOST_SECONDS = 600 };

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double microseconds(void (*step)(void), int count)
{
    const int64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (int i = 0; i < count; i++)
        step();
    return (double)(clock_ns(CLOCK_MONOTONIC) - start_ns) / 1e3 / count;
}

/* Prints both medians. The slow steps fall `phase_ms` into each second. */
static void pace(void (*step)(void), long seconds, long phase_ms)
{
    static double times[MOST_SECONDS];
    for (size_t i = 0; i < HOT_ROUNDS; i++)
        times[i] = microseconds(step, HOT_STEPS);
    qsort(times, HOT_ROUNDS, sizeof *times, ascending);
    printf("%.2f\n", times[HOT_ROUNDS / 2]);
    fflush(stdout);
    getchar(); /* until the others have had their hot loops */
    seconds = seconds < MOST_SECONDS ? seconds : MOST_SECONDS;
    struct timespec due = {time(NULL) + 1, phase_ms * 1000000};
    for (long i = 0; i < seconds; i++, due.tv_sec++) {
        clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &due, NULL);
        clock_ns(CLOCK_MONOTONIC); /* the clock's own code is not what is timed */
        times[i] = microseconds(step, 1);
    }
    qsort(times, (size_t)seconds, sizeof *times, ascending);
    printf("%.2f\n", times[seconds / 2]);
}

#endif
