/* How a daemon is asked to stop. */
#ifndef COMMON_SIGNALS_H
#define COMMON_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

/* Holds back SIGINT, SIGTERM and SIGHUP for signals_wait, and ignores SIGPIPE. Call it before
 * there are threads. */
void signals_hold(void);

/* Sleeps on the steady clock. True if one of the three arrived; it may also return early. */
bool signals_wait(int64_t ns);

#endif
