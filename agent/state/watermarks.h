/* Reference values that outlast the agent: a link's best width, the errors that the operator has
 * accepted, the GPUs that there were. A name, a code and a device make one. Any thread may call
 * these. */
#ifndef AGENT_STATE_WATERMARKS_H
#define AGENT_STATE_WATERMARKS_H

#include <pthread.h>

#include "agent/state/unsaved.h"

enum { WATERMARKS_MAX = 16384, WATERMARK_CHAINS = 256 };

/* Most are named after their rule. These belong to none, and a reboot ends them. */
#define WATERMARK_KERNEL_LOG "kernel_log" /* the number after the last record that was acted on */
#define WATERMARK_GPU_PAUSE "gpu_pause"   /* when it ends, on the steady clock */
#define WATERMARK_PORT_SEEN "port_seen"   /* a fabric's port has been there in this boot */
#define WATERMARK_ARRIVED "arrived"       /* a device has been seen well within the boot's grace */

struct watermark {
    struct watermark *next;
    uint64_t value;
    uint32_t code;
    char name[28];
    char device[];
};

struct watermarks {
    pthread_mutex_t lock;
    struct unsaved *unsaved;
    struct watermark *chains[WATERMARK_CHAINS];
    size_t count;
};

void watermarks_init(struct watermarks *all, struct unsaved *unsaved);
void watermarks_free(struct watermarks *all);

/* One that was never set is 0. */
uint64_t watermarks_get(struct watermarks *all, const char *name, uint32_t code,
                        const char *device);
bool watermarks_have(struct watermarks *all, const char *name, uint32_t code, const char *device);
void watermarks_set(struct watermarks *all, const char *name, uint32_t code, const char *device,
                    uint64_t value);

/* `visit` runs under the lock, so it must not call any of these, nor touch a finding. */
void watermarks_each(struct watermarks *all,
                     void (*visit)(const struct watermark *watermark, void *context),
                     void *context);

#endif
