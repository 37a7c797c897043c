#include "trainer/commands/hints.h"

/* 0 if the flag was not given, otherwise 1 or 2. */
static int choice(const struct call *call, const char *flag, const char *value, const char *first,
                  const char *second)
{
    if (value && strcasecmp(value, first) != 0 && strcasecmp(value, second) != 0)
        cli_refuse(call, "--%s is \"%s\"; write %s or %s", flag, value, first, second);
    return !value ? 0 : strcasecmp(value, first) == 0 ? 1 : 2;
}

struct csv_hints hints_from_flags(const struct call *call, struct hint_flags flags)
{
    static const enum date_order orders[] = {ORDER_UNKNOWN, ORDER_DMY, ORDER_MDY};
    static const char marks[] = {'\0', '.', ','};
    return (struct csv_hints){orders[choice(call, "date-order", flags.date_order, "dmy", "mdy")],
                              marks[choice(call, "decimal", flags.decimal, "point", "comma")]};
}
