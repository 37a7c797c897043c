/* Writes the log and the recordings on a thread of its own. A full pipe or a stalled disk then
 * costs lines, which are counted, and never a tick. */
#ifndef AGENT_OUTPUTS_ASYNC_WRITER_H
#define AGENT_OUTPUTS_ASYNC_WRITER_H

#include <stddef.h>

#include "common/error.h"

/* From now on the log's lines are queued, and written once the thread has started. */
void async_writer_take_log(void);
bool async_writer_start(struct error *err);

/* Never blocks. */
void async_writer_write(int fd, const char *line, size_t length);

/* Waits up to two seconds for what is queued. False if a recording lost a line. */
bool async_writer_finish(void);

#endif
