/* An operator's file of roles, with the columns metric,role. A metric may be a glob. */
#ifndef TRAINER_LEARN_ROLE_LIST_H
#define TRAINER_LEARN_ROLE_LIST_H

#include "common/error.h"
#include "model_rt/format/meaning.h"

struct role_row {
    char *metric;
    enum mrt_role role;
};

/* Starts zeroed. */
struct role_list {
    struct role_row *rows;
    size_t count;
};

bool role_list_read(struct role_list *list, const char *path, struct error *err);
void role_list_free(struct role_list *list);

/* Case does not tell names apart. */
bool role_row_matches(const struct role_row *row, const char *metric);

#endif
