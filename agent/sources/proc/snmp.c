#include "agent/sources/proc/snmp.h"

static bool parse_pair(struct readings *readings, const char *names, const char *values)
{
    bool ok = true;
    for (struct word name; (name = scan_word(&names, ' ')).length; scan_word(&values, ' '))
        ok &= readings_set_keyed(readings, name, values);
    return ok;
}

bool snmp_parse(struct readings *readings, char *text, const char *protocol)
{
    const char *names = NULL;
    for (const char *line; (line = scan_line(&text));) {
        if (!word_is(scan_word(&line, ':'), protocol))
            continue;
        if (names)
            return parse_pair(readings, names, line);
        names = line;
    }
    return false;
}
