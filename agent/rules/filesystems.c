#include "agent/rules/filesystems.h"

#include "proto/units.h"

#define LITTLE_BYTES 0x1p30

void filesystem_judge_space(struct rule_context ctx, const struct space_reading *reading)
{
    const double hundredth = (double)reading->size_bytes / 100,
                 left = (double)reading->available_bytes;
    const double little = hundredth < LITTLE_BYTES ? hundredth : LITTLE_BYTES;
    if (!reading->out_of_inodes && left >= little) {
        if (left >= 2 * little)
            rule_close(ctx, RULE_filesystem_full, reading->mount_point, 0, "it has room again");
        return;
    }
    char amount[32];
    struct text out = TEXT_IN(amount);
    describe_value(&out, UNIT_BYTES, (float)left);
    /* A shared file system that is full is so for every node, and draining them would not help. */
    const bool critical = (reading->out_of_inodes || left == 0) && !reading->shared;
    rule_raise(ctx,
               &(struct evidence){RULE_filesystem_full, reading->mount_point,
                                  .weight = critical ? AS_CRITICAL : AS_WARNING},
               "the file system is full: %s left", reading->out_of_inodes ? "no inodes" : amount);
}

void filesystem_judge_access(struct rule_context ctx, const struct access_reading *reading)
{
    const bool writable = !reading->mounted_read_only && !reading->forced_read_only;
    const struct evidence evidence = {RULE_filesystem_read_only, reading->mount_point, 0, writable};
    /* It was writable once, even if that was before the agent started. */
    if (reading->forced_read_only && !reading->mounted_read_only &&
        !rule_has_watermark(ctx, &evidence))
        rule_set_watermark(ctx, &evidence, 1);
    if (rule_fell(ctx, &evidence))
        rule_raise(ctx, &evidence, "%s has turned read-only", reading->origin);
}

void filesystem_unmounted(struct rule_context ctx, const char *mount_point)
{
    rule_set_watermark(ctx, &(struct evidence){RULE_filesystem_read_only, mount_point}, 0);
    rule_close(ctx, RULE_filesystem_full, mount_point, 0, "it was unmounted");
}
