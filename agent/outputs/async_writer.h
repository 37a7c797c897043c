/* Writes the log and the recordings on a thread of its own. A full pipe or a stalled disk then
 * costs lines, which are counted, and never a tick. */
#ifndef AGENT_OUTPUTS_ASYNC_WRITER_H
#define AGENT_OUTPUTS_ASYNC_WRITER_H

#include <stddef.h>

#include "common/error.h"

/* From now on the log's lines are queued, and written once the scribe has started. */
void scribe_take_log(void);
bool scribe_start(struct fault *why);

/* Never blocks. */
void scribe_write(int fd, const char *line, size_t length);

/* Waits up to two seconds for what is queued. False if a recording lost a line. */
bool scribe_finish(void);

#endif
