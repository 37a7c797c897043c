/* Flags that several commands share: how to read history, and how to publish. */
#ifndef TRAINER_COMMANDS_FLAGS_H
#define TRAINER_COMMANDS_FLAGS_H

#include "common/cli.h"
#include "trainer/import/history.h"
#include "trainer/learn/options.h"

struct history_flags {
    const char *jobs, *date_order, *decimal;
};

/* clang-format off */
#define JSON_OPTION(target) {"json", OPTION_SWITCH, target, NULL, "one object a line"}

#define DATE_ORDER_OPTION(flags) \
    {"date-order", OPTION_TEXT, &(flags).date_order, "dmy|mdy", "how to read 03/04/2026"}

#define HISTORY_OPTIONS(flags) \
    {"jobs", OPTION_TEXT, &(flags).jobs, "FILE", "the history's jobs, from `sacct --parsable2`"}, \
    DATE_ORDER_OPTION(flags), \
    {"decimal", OPTION_TEXT, &(flags).decimal, "point|comma", "how to read 1,234"}

#define PUBLISHING_OPTIONS(how) \
    {"group", OPTION_TEXT, &(how).publication.group, "NAME", "for this group of nodes"}, \
    {"force", OPTION_SWITCH, &(how).force, NULL, "publish even a model that fails the checks"}, \
    {"no-canaries", OPTION_SWITCH, &(how).publication.no_canaries, NULL, "give it to all nodes at once"}
/* clang-format on */

/* Exits on a wrong value. */
struct history_source source_from_flags(const struct call *call, const char *path,
                                        struct history_flags flags);

/* Reads and checks a model file. The caller frees `bytes`, also after a failure. */
bool read_model_file(const char *path, struct blob *bytes, struct mrt_file *file,
                     struct error *err);

#endif
