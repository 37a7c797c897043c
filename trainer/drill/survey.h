/* The failures in the survey of Yu et al. (2024), and the drills that stand for them. */
#ifndef TRAINER_DRILL_SURVEY_H
#define TRAINER_DRILL_SURVEY_H

#include <jansson.h>

/* An object for each failure: `group`, `failure`, and `drills`, a `note` or both. */
json_t *survey_rows(void);

/* An object for each drill: `drill`, `type` and `injects`. */
json_t *survey_drills(void);

#endif
