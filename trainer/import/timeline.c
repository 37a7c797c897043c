#include "trainer/import/timeline.h"

#include <stdlib.h>

#include "model_rt/detect/segment.h"

static int by_start(const void *a, const void *b)
{
    const int64_t x = ((const struct job_run *)a)->start_ms,
                  y = ((const struct job_run *)b)->start_ms;
    return (x > y) - (x < y);
}

struct timeline timeline_start(struct job_run *runs, size_t count)
{
    if (count)
        qsort(runs, count, sizeof *runs, by_start);
    return (struct timeline){runs, count, 0, 0};
}

uint32_t timeline_at(struct timeline *timeline, int64_t time_ms)
{
    struct job_run *runs = timeline->runs;
    while (timeline->begun < timeline->count && runs[timeline->begun].start_ms <= time_ms)
        timeline->begun++;
    for (size_t i = timeline->ended; i < timeline->begun; i++) {
        if (runs[i].end_ms <= time_ms) {
            const struct job_run over = runs[i];
            runs[i] = runs[timeline->ended];
            runs[timeline->ended++] = over;
        }
    }
    uint32_t set = 0;
    for (size_t i = timeline->ended; i < timeline->begun; i++) {
        size_t earliest = timeline->ended; /* a job and its steps count once */
        while (runs[earliest].job != runs[i].job)
            earliest++;
        set += earliest == i ? runs[i].job : 0;
    }
    return timeline->count ? set << 1 | 1 : MRT_NO_JOB_RECORDS;
}

const char *timeline_only_job(const struct timeline *timeline)
{
    for (size_t i = timeline->ended; i < timeline->begun; i++)
        if (timeline->runs[i].job != timeline->runs[timeline->ended].job)
            return "";
    return timeline->ended < timeline->begun ? timeline->runs[timeline->ended].id : "";
}
