/* The patterns that kernel messages are known by. A pattern fits the start of a message.
 *
 *   *        any text
 *   {}       the name of the device: one word, such as sda1 or 0000:3b:00.0
 *   {nvme}   likewise, one that starts with those letters
 *   $        at the pattern's end: the message ends here */
#ifndef AGENT_RULES_MESSAGE_PATTERN_H
#define AGENT_RULES_MESSAGE_PATTERN_H

#include "common/error.h"
#include "common/scan.h"

bool message_pattern_check(const char *pattern, struct error *err);

/* For a pattern that has passed that check. `device` gets a length of 0 if it names none. */
bool message_pattern_fits(const char *pattern, const char *message, struct word *device);

#endif
