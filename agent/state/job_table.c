#include "agent/state/job_table.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/scan.h"
#include "model_rt/detect/segment.h"

enum { REMEMBERED_MS = 60000 };

struct job {
    char id[JOB_ID_CHARS];
    bool called;      /* in this roll call */
    int64_t ended_ms; /* 0 while it runs */
};

static struct {
    pthread_mutex_t lock;
    struct job *jobs;
    size_t count;
    _Atomic uint32_t key;
} job_table = {.lock = PTHREAD_MUTEX_INITIALIZER};

void job_table_note(const char *id)
{
    pthread_mutex_lock(&job_table.lock);
    size_t i = 0;
    while (i < job_table.count && strncmp(job_table.jobs[i].id, id, JOB_ID_CHARS - 1) != 0)
        i++;
    struct job *grown = i == job_table.count && i < JOBS_MAX
                            ? realloc(job_table.jobs, (i + 1) * sizeof *grown)
                            : NULL;
    if (grown) {
        job_table.jobs = grown;
        snprintf(grown[job_table.count++].id, JOB_ID_CHARS, "%s", id);
    }
    if (i < job_table.count) {
        job_table.jobs[i].called = true;
        job_table.jobs[i].ended_ms = 0;
    }
    pthread_mutex_unlock(&job_table.lock);
}

void job_table_finish(bool known)
{
    const int64_t now_ms = clock_steady_ms();
    uint32_t sum = 0;
    size_t kept = 0;
    pthread_mutex_lock(&job_table.lock);
    for (size_t i = 0; i < job_table.count; i++) {
        struct job job = job_table.jobs[i];
        if (job.called)
            sum += (uint32_t)(hash_fnv1a(job.id, strlen(job.id)) * 0x9E3779B97F4A7C15U >> 32);
        else if (!job.ended_ms)
            job.ended_ms = now_ms;
        job.called = false;
        if (!job.ended_ms || (now_ms - job.ended_ms < REMEMBERED_MS && i < JOBS_MAX / 2))
            job_table.jobs[kept++] = job;
    }
    job_table.count = kept;
    job_table.key = known ? sum | JOBS_IDLE_KEY : MRT_NO_JOB_RECORDS;
    pthread_mutex_unlock(&job_table.lock);
}

uint32_t job_table_key(void)
{
    return job_table.key;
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

bool job_table_name_jobs(char *list, size_t room, int64_t ms)
{
    const int64_t since_ms = clock_steady_ms() - ms;
    bool any_runs = false, grew = false;
    pthread_mutex_lock(&job_table.lock);
    for (size_t i = 0; i < job_table.count; i++)
        any_runs |= !job_table.jobs[i].ended_ms;
    for (size_t i = 0; i < job_table.count; i++)
        if (!job_table.jobs[i].ended_ms || (!any_runs && job_table.jobs[i].ended_ms > since_ms))
            grew |= add_name(list, room, job_table.jobs[i].id);
    pthread_mutex_unlock(&job_table.lock);
    return grew;
}
