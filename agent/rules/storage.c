#include "agent/rules/storage.h"

#include <inttypes.h>

/* At the default interval that is NFS's own timeout over TCP. */
enum { NFS_PATIENCE_TICKS = 60 };

/* An array that has lost a member still holds all of its data, so it only warns. */
void raid_judge(struct rule_context ctx, const struct raid_reading *array)
{
    const struct evidence evidence = {RULE_raid_degraded, array->name,
                                      .weight = array->broken ? AS_CRITICAL : AS_WARNING};
    if (array->broken)
        rule_raise(ctx, &evidence, "the array has lost too many disks to go on");
    else if (array->working < array->wanted)
        rule_raise(ctx, &evidence,
                   "the array works with %" PRIu64 " of its %" PRIu64 " disks%s%s%s",
                   array->working, array->wanted, array->failed[0] ? "; it threw out " : "",
                   array->failed, array->rebuilding ? ", and is rebuilding" : "");
    else
        rule_close(ctx, RULE_raid_degraded, array->name, 0, "the array is whole");
}

/* NFSv4 never sends a call again, so the sign of a hung server is that calls go out and no answer
 * comes back. */
void nfs_judge(struct rule_context ctx, const struct nfs_reading *reading, struct nfs_watch *watch)
{
    const struct evidence evidence = {RULE_server_lost, reading->server, CODE_NFS,
                                      .weight = AS_BLAME_UNKNOWN};
    const bool known = watch->answered.server[0];
    const bool answers = known && reading->received != watch->answered.received;
    if (answers || !known)
        *watch = (struct nfs_watch){*reading};
    else if (reading->sent > watch->answered.sent && !watch->waiting_since_ms)
        watch->waiting_since_ms = ctx.now.steady_ms;

    const int64_t waited_ms =
        watch->waiting_since_ms ? ctx.now.steady_ms - watch->waiting_since_ms : 0;
    if (answers)
        rule_close(ctx, RULE_server_lost, reading->server, CODE_NFS, "the server answers again");
    else if (known && reading->lease_overdue)
        rule_raise(ctx, &evidence, "the NFS server has let its lease run out, %" PRIu64 " s ago",
                   reading->lease_overdue);
    else if (waited_ms > NFS_PATIENCE_TICKS * rule_findings(ctx)->interval_ms)
        rule_raise(ctx, &evidence, "the NFS server has answered no call for %" PRId64 " s",
                   waited_ms / SECOND_MS);
}

void lustre_judge(struct rule_context ctx, const char *file_system, size_t lost, const char *target,
                  const char *state)
{
    const struct evidence evidence = {RULE_server_lost, file_system, CODE_LUSTRE,
                                      .weight = AS_BLAME_UNKNOWN};
    if (lost)
        rule_raise(ctx, &evidence, "the Lustre client has lost %zu of its targets: %s is %s", lost,
                   target, state);
    else
        rule_close(ctx, RULE_server_lost, file_system, CODE_LUSTRE, "all its targets are back");
}
