/* The jobs on this node: those that run, and those that have only just ended. Any thread may ask.
 */
#ifndef AGENT_STATE_JOB_TABLE_H
#define AGENT_STATE_JOB_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { JOB_ID_CHARS = 64, JOBS_MAX = 1024, JOBS_IDLE_KEY = 1 };

/* A roll call: every job that runs, and then its end. `known` is false if the list cannot be
 * trusted to be whole, so that an empty one does not mean an idle node. */
void job_table_note(const char *id);
void job_table_finish(bool known);

/* Changes with the set of jobs: JOBS_IDLE_KEY for none, MRT_NO_JOB_RECORDS if it is not known. */
uint32_t job_table_key(void);

/* Adds the running jobs to a list that commas divide; if there are none, those that ended within
 * `ms`. A list that is full ends in "...". Returns whether it grew. */
bool job_table_name_jobs(char *list, size_t room, int64_t ms);

#endif
