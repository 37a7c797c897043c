/* Numbers that rules hold a reading against, and that outlast the agent: a link's best width, the
 * errors that the operator has accepted, the GPUs that there were. Any thread may call these. */
#ifndef AGENT_STATE_WATERMARKS_H
#define AGENT_STATE_WATERMARKS_H

#include "agent/state/findings.h"

enum { WATERMARKS_MAX = 16384 };

/* Marks that belong to no rule. A reboot ends them. */
#define WATERMARK_KERNEL_LOG                                                                       \
    "kernel_log" /* one more than the last sequence number that was acted on                       \
                  */
#define WATERMARK_GPU_PAUSE "gpu_pause" /* its end, on the steady clock */
#define WATERMARK_DRILL "drill"         /* the same */

struct watermark {
    struct watermark *next;
    uint64_t value;
    uint32_t code;
    char name[28];
    char device[];
};

/* A mark that was never set is 0. */
uint64_t watermarks_get(const char *name, uint32_t code, const char *device);
bool watermarks_have(const char *name, uint32_t code, const char *device);
void watermarks_set(const char *name, uint32_t code, const char *device, uint64_t value);

/* `visit` must not call any of these, nor touch a finding. */
void watermarks_each(void (*visit)(const struct watermark *watermark, void *context),
                     void *context);

/* Each holds `evidence->observed` against its mark, and closes the finding if all is well. */

/* Returns what it was, if it is less than it has been; otherwise 0. */
uint64_t watermarks_fell(const struct evidence *evidence);

/* Whether a counter is above what the operator has accepted. */
bool watermarks_rose(const struct evidence *evidence);

#endif
