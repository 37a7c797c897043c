/* What each training found: its patterns and their members, and what Refine dropped. A pattern
 * keeps its ID and its name from model to model. Pattern 0 is the general one. */
#ifndef TRAINER_STORE_PATTERNS_H
#define TRAINER_STORE_PATTERNS_H

#include "trainer/learn/train.h"
#include "trainer/store/store.h"

enum { PATTERN_NEW = -1 };

/* Of the group ?1. `members` is a view of each group's newest model, with the operators' edits. */
#define PATTERNS_VIEW                                                                              \
    "WITH m AS MATERIALIZED (SELECT * FROM members WHERE grp = ?1)"                                \
    " SELECT pattern AS id, " PATTERN_NAME " AS name, count(m.pattern) AS members,"                \
    " count(DISTINCT node) AS nodes, coalesce(sum(samples), 0) AS samples,"                        \
    " coalesce(sum(moved), 0) AS moved FROM (SELECT pattern FROM m UNION SELECT pattern"           \
    "  FROM model_patterns WHERE version = (SELECT version FROM newest_model WHERE grp = ?1))"     \
    " LEFT JOIN m USING (pattern) GROUP BY pattern ORDER BY pattern = 0, pattern"
#define PATTERN_NAME                                                                               \
    "iif(pattern = 0, 'general', coalesce((SELECT name FROM patterns WHERE id = pattern),"         \
    " 'pattern ' || pattern))"

/* Of the group ?1 and the pattern ?2, the least typical first. */
#define MEMBERS_VIEW                                                                               \
    "SELECT segment, node, start_ms AS 'start:time', end_ms AS 'end:time', samples, likeness,"     \
    " (SELECT job FROM runs JOIN nodes ON nodes.id = runs.node WHERE name = members.node"          \
    "  AND runs.start_ms <= members.end_ms AND coalesce(runs.end_ms, 1e18) > members.start_ms)"    \
    " AS job, moved AS 'moved:bool' FROM members WHERE grp = ?1 AND pattern = ?2"                  \
    " ORDER BY moved DESC, likeness, segment"

/* `pinned` tells whether the dataset's pins were this store's. */
bool patterns_record(struct store *store, const char *group, const struct dataset *dataset,
                     const struct training_notes *notes, bool pinned, struct error *err);

/* Each is one transaction, and is journalled. The first two pin the members of all the group's
 * patterns where they then are, for the next trainings. */
bool patterns_move(struct store *store, int64_t segment, int64_t pattern, struct error *err);
bool patterns_merge(struct store *store, int64_t pattern, int64_t into, struct error *err);
bool patterns_rename(struct store *store, int64_t pattern, const char *name, struct error *err);

#endif
