/* A shared cause makes one alert. The alerts that it stands for are kept, with it as their `cause`,
 * but notify nobody and drain nothing. */
#ifndef TRAINER_ALERTS_GROUPING_H
#define TRAINER_ALERTS_GROUPING_H

#include "trainer/util/sql.h"

/* Both run in the caller's transaction. `before` is the trainer's count of changes when that began:
 * no channel has heard of a later one. */
void storms_fold(struct sql *sql, int64_t now_ms, int64_t before);

/* Closes those that have blown over. What is still open of them is news. */
void storms_settle(struct sql *sql, int64_t now_ms);

static inline int64_t storms_changes(struct sql *sql)
{
    return sql_run(sql, "SELECT changes FROM trainer", NULL);
}

#endif
