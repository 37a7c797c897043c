/* Whether a report came from the node that it names. */
#ifndef TRAINER_AUTH_ADDRESS_H
#define TRAINER_AUTH_ADDRESS_H

#include <stdbool.h>

/* Looks the name up, so it may block. `address` is numeric. */
bool node_has_address(const char *node, const char *address);

#endif
