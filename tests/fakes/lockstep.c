/* Linked into an agent with --wrap, this keeps it in step with a FakeNode. A tick reads all its
 * sources to the end, under a lock on the node's root, and the fake takes that lock to change. So a
 * tick sees a change whole or not at all, however busy the machine is. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/sources/core/sampler.h"

bool real_sampler_read(struct sampler *sampler) __asm__("__real_sampler_read");
bool locked_sampler_read(struct sampler *sampler) __asm__("__wrap_sampler_read");
void real_workers_wait(bool all, int64_t ms) __asm__("__real_workers_wait");
void patient_workers_wait(bool all, int64_t ms) __asm__("__wrap_workers_wait");

bool locked_sampler_read(struct sampler *sampler)
{
    const int root = openat(sampler->settings.root_fd, ".", O_RDONLY | O_CLOEXEC);
    if (root < 0 || flock(root, LOCK_SH) != 0)
        abort();
    const bool changed = real_sampler_read(sampler);
    flock(root, LOCK_UN);
    close(root);
    return changed;
}

void patient_workers_wait(bool all, int64_t ms)
{
    real_workers_wait(true, all ? ms : MINUTE_MS);
}
