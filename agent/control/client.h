/* Gives an order to the agent, from another process. */
#ifndef AGENT_CONTROL_CLIENT_H
#define AGENT_CONTROL_CLIENT_H

#include "agent/control/orders.h"

/* With no agent running, it obeys the order itself, in the saved state. `result` gets what
 * order_obey returned. */
bool control_give(const char *dir, struct order order, uint32_t *result, struct error *err);

#endif
