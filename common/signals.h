/* How a daemon is asked to stop, or to reload. */
#ifndef COMMON_SIGNALS_H
#define COMMON_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

/* From now on SIGHUP asks for a reload. Returns a descriptor that is readable while one is asked
 * for. Call it first of all. */
int signals_open_reloads(void);

/* Whether one was asked for since the last call. Never waits. */
bool signals_take_reload(int fd);

/* Holds back SIGINT, SIGTERM and, unless it reloads or is ignored, SIGHUP for signals_wait. Ignores
 * SIGPIPE. Call it before there are threads. */
void signals_hold(void);

/* A thread that began before signals_hold, as OpenBLAS's do, would be killed by those signals, and
 * the process with it. After this, it passes them to the calling thread. */
void signals_take_from_earlier_threads(void);

/* Sleeps on the steady clock. True if a signal to stop arrived; it may also return early. */
bool signals_wait(int64_t ns);

#endif
