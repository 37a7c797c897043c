/* The flags that settle what a history file leaves open. */
#ifndef TRAINER_COMMANDS_HINTS_H
#define TRAINER_COMMANDS_HINTS_H

#include "proto/host/cli.h"
#include "trainer/history/csv.h"

struct hint_flags {
    const char *date_order, *decimal;
};

/* clang-format off */
#define HINT_OPTIONS(flags) \
    {"date-order", OPTION_TEXT, &(flags).date_order, "dmy|mdy", "how to read 03/04/2026"}, \
    {"decimal", OPTION_TEXT, &(flags).decimal, "point|comma", "how to read 1,234"}
/* clang-format on */

/* Exits on a wrong value. */
struct csv_hints hints_from_flags(const struct call *call, struct hint_flags flags);

#endif
