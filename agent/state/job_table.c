#include "agent/state/job_table.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/scan.h"
#include "model_rt/detect/segment.h"

enum { REMEMBERED_MS = 60000 };

struct job {
    char id[JOB_ID_CHARS];
    bool noted;       /* in this update */
    int64_t ended_ms; /* 0 while it runs */
};

void job_table_init(struct job_table *table)
{
    *table = (struct job_table){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void job_table_free(struct job_table *table)
{
    free(table->jobs);
}

void job_table_note(struct job_table *table, const char *id)
{
    pthread_mutex_lock(&table->lock);
    size_t i = 0;
    while (i < table->count && strncmp(table->jobs[i].id, id, JOB_ID_CHARS - 1) != 0)
        i++;
    struct job *grown =
        i == table->count && i < JOBS_MAX ? realloc(table->jobs, (i + 1) * sizeof *grown) : NULL;
    if (grown) {
        table->jobs = grown;
        snprintf(grown[table->count++].id, JOB_ID_CHARS, "%s", id);
    }
    if (i < table->count) {
        table->jobs[i].noted = true;
        table->jobs[i].ended_ms = 0;
    }
    pthread_mutex_unlock(&table->lock);
}

void job_table_finish(struct job_table *table, bool known, int64_t now_ms)
{
    uint32_t sum = 0;
    size_t kept = 0;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < table->count; i++) {
        struct job job = table->jobs[i];
        if (job.noted)
            sum += (uint32_t)(hash_fnv1a(job.id, strlen(job.id)) * 0x9E3779B97F4A7C15U >> 32);
        else if (!job.ended_ms)
            job.ended_ms = now_ms;
        job.noted = false;
        if (!job.ended_ms || (now_ms - job.ended_ms < REMEMBERED_MS && i < JOBS_MAX / 2))
            table->jobs[kept++] = job;
    }
    table->count = kept;
    table->key = known ? sum | JOBS_IDLE_KEY : MRT_NO_JOB_RECORDS;
    pthread_mutex_unlock(&table->lock);
}

uint32_t job_table_key(struct job_table *table)
{
    return table->key;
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

bool job_table_name_jobs(struct job_table *table, char *list, size_t room, int64_t since_ms)
{
    bool any_runs = false, grew = false;
    pthread_mutex_lock(&table->lock);
    for (size_t i = 0; i < table->count; i++)
        any_runs |= !table->jobs[i].ended_ms;
    for (size_t i = 0; i < table->count; i++)
        if (!table->jobs[i].ended_ms || (!any_runs && table->jobs[i].ended_ms > since_ms))
            grew |= add_name(list, room, table->jobs[i].id);
    pthread_mutex_unlock(&table->lock);
    return grew;
}
