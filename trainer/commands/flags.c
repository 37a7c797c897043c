#include "trainer/commands/flags.h"

/* 0 if the flag was not given, otherwise 1 or 2. */
static int choice(const struct call *call, const char *flag, const char *value, const char *first,
                  const char *second)
{
    if (value && strcasecmp(value, first) != 0 && strcasecmp(value, second) != 0)
        cli_refuse(call, "--%s is \"%s\"; write %s or %s", flag, value, first, second);
    return !value ? 0 : strcasecmp(value, first) == 0 ? 1 : 2;
}

struct history_source source_from_flags(const struct call *call, const char *path,
                                        struct history_flags flags)
{
    static const enum date_order orders[] = {ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY};
    static const char marks[] = {'\0', '.', ','};
    struct history_hints hints = flags.hints;
    hints.date_order = orders[choice(call, "date-order", flags.date_order, "dmy", "mdy")];
    hints.decimal_mark = marks[choice(call, "decimal", flags.decimal, "point", "comma")];
    if (hints.node_in_name && !strstr(hints.node_in_name, NODE_IN_NAME))
        cli_refuse(call,
                   "--node-in-name is \"%s\"; write " NODE_IN_NAME " where the node's name is",
                   hints.node_in_name);
    return (struct history_source){path, flags.jobs, hints};
}

bool read_model_file(const char *path, struct blob *bytes, struct mrt_file *file, struct error *err)
{
    return file_read(path, MRT_MAX_FILE_BYTES, bytes, err) &&
           (mrt_file_read(file, bytes->bytes, bytes->size, err) || FAIL_IN(err, path));
}
