/* How a daemon is asked to stop. */
#ifndef COMMON_SIGNALS_H
#define COMMON_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

/* Holds back SIGINT, SIGTERM and SIGHUP for signals_wait, and ignores SIGPIPE. Call it before
 * there are threads. */
void signals_hold(void);

/* A thread that began before signals_hold, as OpenBLAS's do, would be killed by those signals, and
 * the process with it. After this, it passes them to the calling thread. */
void signals_take_from_earlier_threads(void);

/* Sleeps on the steady clock. True if one of the three arrived; it may also return early. */
bool signals_wait(int64_t ns);

#endif
