#include "agent/state/job_table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/scan.h"
#include "model_rt/detect/segment.h"
#include "proto/wire.h"

enum { REMEMBERED_MS = 60000 };

struct job {
    char id[ROSTER_ID_CHARS];
    bool called;      /* in this roll call */
    int64_t ended_ms; /* 0 while it runs */
};

static struct {
    pthread_mutex_t lock;
    struct job *jobs;
    size_t count;
    _Atomic uint32_t key;
} roster = {.lock = PTHREAD_MUTEX_INITIALIZER};

void roster_note(const char *id)
{
    pthread_mutex_lock(&roster.lock);
    size_t i = 0;
    while (i < roster.count && strncmp(roster.jobs[i].id, id, ROSTER_ID_CHARS - 1) != 0)
        i++;
    struct job *grown = i == roster.count && i < ROSTER_MAX_JOBS
                            ? realloc(roster.jobs, (i + 1) * sizeof *grown)
                            : NULL;
    if (grown) {
        roster.jobs = grown;
        snprintf(grown[roster.count++].id, ROSTER_ID_CHARS, "%s", id);
    }
    if (i < roster.count) {
        roster.jobs[i].called = true;
        roster.jobs[i].ended_ms = 0;
    }
    pthread_mutex_unlock(&roster.lock);
}

void roster_finish(bool known)
{
    const int64_t now_ms = clock_steady_ms();
    uint32_t sum = 0;
    size_t kept = 0;
    pthread_mutex_lock(&roster.lock);
    for (size_t i = 0; i < roster.count; i++) {
        struct job job = roster.jobs[i];
        if (job.called)
            sum += (uint32_t)(wire_hash(job.id, strlen(job.id)) * 0x9E3779B97F4A7C15U >> 32);
        else if (!job.ended_ms)
            job.ended_ms = now_ms;
        job.called = false;
        if (!job.ended_ms || (now_ms - job.ended_ms < REMEMBERED_MS && i < ROSTER_MAX_JOBS / 2))
            roster.jobs[kept++] = job;
    }
    roster.count = kept;
    roster.key = known ? sum | ROSTER_IDLE : MRT_NO_JOB_RECORDS;
    pthread_mutex_unlock(&roster.lock);
}

uint32_t roster_key(void)
{
    return roster.key;
}

static bool add_name(char *list, size_t room, const char *id)
{
    const char *at = list;
    for (struct word item; (item = scan_item(&at)).length;)
        if (word_is(item, id) || word_is(item, "..."))
            return false;
    const size_t length = strlen(list);
    const bool fits = length + strlen(id) + sizeof ",,..." <= room;
    snprintf(list + length, room - length, "%s%s", length ? "," : "", fits ? id : "...");
    return true;
}

bool roster_name_jobs(char *list, size_t room, int64_t ms)
{
    const int64_t since_ms = clock_steady_ms() - ms;
    bool any_runs = false, grew = false;
    pthread_mutex_lock(&roster.lock);
    for (size_t i = 0; i < roster.count; i++)
        any_runs |= !roster.jobs[i].ended_ms;
    for (size_t i = 0; i < roster.count; i++)
        if (!roster.jobs[i].ended_ms || (!any_runs && roster.jobs[i].ended_ms > since_ms))
            grew |= add_name(list, room, roster.jobs[i].id);
    pthread_mutex_unlock(&roster.lock);
    return grew;
}
