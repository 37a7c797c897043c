/* Which jobs ran on each node of a history, from `sacct --parsable2`. */
#ifndef TRAINER_IMPORT_JOBS_H
#define TRAINER_IMPORT_JOBS_H

#include "trainer/import/stage.h"
#include "trainer/import/times.h"

/* Gives each staged node its timeline. Jobs on other nodes or outside the history's time are passed
 * over. */
bool jobs_import(struct stage *stage, const char *path, enum date_order order, struct error *err);

#endif
