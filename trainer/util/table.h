/* Prints JSON objects for people, as aligned columns. */
#ifndef TRAINER_UTIL_TABLE_H
#define TRAINER_UTIL_TABLE_H

#include <jansson.h>
#include <stdbool.h>

/* A list ends with a null key. */
struct column {
    const char *key;
    bool is_time;
};

void table_print(const json_t *objects, const struct column *columns);

/* The table, or with `json` one object a line. An empty table is a line in the log. */
void table_or_lines(const json_t *objects, const struct column *columns, bool json,
                    const char *if_empty);

#endif
