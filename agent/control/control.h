/* The operator's orders to a running agent, through a FIFO in its state folder. A thread of its own
 * takes them, so they are obeyed while the tick is held up. It also saves the findings, and hears
 * the guard's reports. */
#ifndef AGENT_CONTROL_CONTROL_H
#define AGENT_CONTROL_CONTROL_H

#include "agent/status/status.h"

enum order {
    ORDER_CLEAR = 'c', /* a finding's ID, or 0 for all; gives how many were cleared */
    ORDER_PAUSE = 'p', /* milliseconds to pause the GPU sources for, or 0 to resume */
    ORDER_DRILL = 'd', /* its milliseconds, times DRILL_JOBS, plus the number of its job */
};

enum { DRILL_JOBS = 256 };

/* For the agent. Needs persist_load. */
bool control_start(const char *dir, int guard_socket, struct error *err);

/* For another process. With no agent running, it obeys the order itself, in the saved state. */
bool control_give(const char *dir, enum order order, uint64_t argument, uint32_t *result,
                  struct error *err);

#endif
