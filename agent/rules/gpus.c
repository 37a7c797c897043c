#include "agent/rules/gpus.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/rules/links.h"
#include "agent/rules/trend.h"
#include "agent/rules/xid.h"

enum { MUTE_READINGS = 3, WHOLE_READINGS = 2, THROTTLED_READINGS = 3, CORRECTED_LIMIT = 100 };
enum { RECOVER_BY_REBOOT = 2, RECOVER_WHEN_IDLE = 3 };

#define STILL_MS MINUTE_MS

/* Whatever else a live GPU lacks, it has one of these. */
#define VITAL                                                                                      \
    (1U << GPU_MEMORY_USED | 1U << GPU_TEMPERATURE | 1U << GPU_POWER | 1U << GPU_CLOCK |           \
     1U << GPU_UTILIZATION | 1U << GPU_ENERGY)

/* A GPU's new reading, and the one before. */
struct comparison {
    struct rule_context ctx;
    struct gpu *gpu;
    const struct gpu_row *now, *before;
    char who[80];
};

static bool repeats(const struct comparison *c, enum gpu_field field)
{
    return gpu_has(c->now, field) && gpu_has(c->before, field) &&
           c->now->values[field] == c->before->values[field];
}

static uint64_t growth(const struct comparison *c, enum gpu_field field)
{
    const uint64_t now = c->now->values[field], before = c->before->values[field];
    return gpu_has(c->now, field) && gpu_has(c->before, field) && now > before ? now - before : 0;
}

/* The energy counter starts again when the driver initialises the GPU, as after a reset. */
static void follow_energy(const struct comparison *c)
{
    struct gpu *gpu = c->gpu;
    const uint64_t energy = c->now->values[GPU_ENERGY];
    if (!gpu_has(c->now, GPU_ENERGY) || !gpu_has(c->now, GPU_MEMORY_USED) || c->now->lost)
        return;
    if (energy < gpu->energy) {
        rule_close(c->ctx, RULE_xid, gpu->address, ANY_CODE, "the GPU has been reset");
        rule_close(c->ctx, RULE_gpu_lost, gpu->address, ANY_CODE, "the GPU has been reset");
    }
    if (gpu->energy && energy != gpu->energy)
        gpu->still_ms = c->ctx.now.steady_ms;
    gpu->energy = energy;
}

static void close_what_a_reboot_mends(const struct comparison *c)
{
    static const enum rule mended[] = {RULE_xid, RULE_gpu_lost, RULE_gpu_frozen};
    for (size_t i = 0; i < sizeof mended / sizeof *mended; i++)
        findings_close_from_last_boot(rule_findings(c->ctx), c->ctx.now, mended[i], c->gpu->address,
                                      "the node has rebooted, and the GPU answers");
}

/* A GPU that has fallen off the bus may go on giving its last temperature and power. An idle one
 * holds them too, so they count only if its memory has vanished or its energy has stopped. Returns
 * whether the GPU is well enough for its other readings to mean anything. */
static bool judge_life(const struct comparison *c)
{
    struct gpu *gpu = c->gpu;
    const bool still = repeats(c, GPU_TEMPERATURE) && repeats(c, GPU_POWER);
    const bool no_memory = (gpu->has_ever & ~c->now->has) >> GPU_MEMORY_USED & 1;
    const bool no_energy = gpu->still_ms && repeats(c, GPU_ENERGY) && still &&
                           c->ctx.now.steady_ms - gpu->still_ms >= STILL_MS;
    gpu->mute = gpu->has_ever & VITAL && !(c->now->has & VITAL) ? gpu->mute + 1 : 0;
    gpu->stale = no_memory ? gpu->stale + 1 : 0;
    const bool whole = !c->now->lost && c->now->has & VITAL && !no_memory && !no_energy;
    gpu->whole = whole ? gpu->whole + (gpu->whole <= WHOLE_READINGS) : 0;

    const struct evidence lost = {RULE_gpu_lost, gpu->address},
                          frozen = {RULE_gpu_frozen, gpu->address};
    if (c->now->lost)
        rule_raise(c->ctx, &lost, "%s is lost: its driver cannot reach it", c->who);
    else if (gpu->mute >= MUTE_READINGS && !c->now->needs_reset)
        rule_raise(c->ctx, &lost, "%s is lost: it has stopped giving any reading", c->who);
    else if (gpu->stale >= 2 && still)
        rule_raise(c->ctx, &frozen,
                   "%s is frozen: its memory counters have vanished, and its "
                   "temperature and power stand still",
                   c->who);
    else if (no_energy)
        rule_raise(c->ctx, &frozen,
                   "%s is frozen: its energy counter, temperature and power have "
                   "stood still for a minute",
                   c->who);
    /* A new agent has no past of the GPU, so there it must show its memory to count as back. */
    if (gpu->whole == WHOLE_READINGS && gpu_has(c->now, GPU_MEMORY_USED) &&
        (rule_is_open(c->ctx, RULE_gpu_lost, gpu->address, 0) ||
         rule_is_open(c->ctx, RULE_gpu_frozen, gpu->address, 0))) {
        rule_close(c->ctx, RULE_gpu_lost, gpu->address, ANY_CODE, "the GPU is back");
        rule_close(c->ctx, RULE_gpu_frozen, gpu->address, 0, "the GPU is back");
        rule_close(c->ctx, RULE_xid, gpu->address, XID_OFF_THE_BUS, "the GPU is back");
    }
    if (gpu->whole >= WHOLE_READINGS && !c->now->needs_reset)
        close_what_a_reboot_mends(c);
    return whole;
}

/* Raises the finding while the field is above 0, and closes it at 0. */
static void judge_flag(const struct comparison *c, enum gpu_field field, struct evidence evidence,
                       const char *what)
{
    evidence.device = c->gpu->address;
    if (gpu_has(c->now, field) && c->now->values[field])
        rule_raise(c->ctx, &evidence, "%s %s", c->who, what);
    else if (gpu_has(c->now, field))
        rule_close(c->ctx, evidence.rule, evidence.device, evidence.code,
                   "the GPU no longer says so");
}

static void judge_memory(const struct comparison *c, double seconds)
{
    struct gpu *gpu = c->gpu;
    const struct evidence evidence = {RULE_gpu_memory_uncorrectable, gpu->address, 0,
                                      c->now->values[GPU_UNCORRECTABLE]};
    if (gpu_has(c->now, GPU_UNCORRECTABLE) && rule_rose(c->ctx, &evidence))
        rule_raise(c->ctx, &evidence, "%s has had %" PRIu64 " uncorrectable ECC errors", c->who,
                   evidence.observed);
    if (trend_fills(&gpu->corrected, growth(c, GPU_CORRECTED), CORRECTED_LIMIT, seconds))
        rule_raise(c->ctx, &(struct evidence){RULE_gpu_memory_corrected, gpu->address},
                   "%s has corrected ECC errors that grow by over %d an hour", c->who,
                   CORRECTED_LIMIT);
    judge_flag(c, GPU_REMAP_FAILED, (struct evidence){RULE_gpu_remap_failed},
               "has failed to remap a bad row of memory");
    judge_flag(c, GPU_REMAP_PENDING, (struct evidence){RULE_gpu_remap_pending},
               "has a bad row of memory, whose remap waits for a reset");
    judge_flag(c, GPU_RETIREMENT_PENDING, (struct evidence){RULE_gpu_remap_pending, .code = 1},
               "has a bad page of memory, whose retirement waits for a reset");
}

static void judge_throttling(const struct comparison *c)
{
    struct gpu *gpu = c->gpu;
    if (!gpu_has(c->now, GPU_THROTTLED))
        return;
    /* Up while it is throttled and down while it is not, so that a flicker is one finding. */
    const uint64_t reasons = c->now->values[GPU_THROTTLE_REASONS];
    if (c->now->values[GPU_THROTTLED])
        gpu->throttled += gpu->throttled < 3 * THROTTLED_READINGS;
    else
        gpu->throttled -= gpu->throttled > 0;
    if (c->now->values[GPU_THROTTLED] && gpu->throttled >= THROTTLED_READINGS)
        rule_raise(c->ctx, &(struct evidence){RULE_gpu_throttled, gpu->address},
                   "%s is throttled by %s", c->who,
                   reasons & 0x80   ? "the power brake"
                   : reasons & 0x60 ? "its thermal limit"
                                    : "a hardware slowdown");
    else if (!gpu->throttled)
        rule_close(c->ctx, RULE_gpu_throttled, gpu->address, 0, "it runs freely again");
}

static void judge_recovery(const struct comparison *c, bool whole)
{
    const char *address = c->gpu->address;
    const uint64_t action = c->now->values[GPU_RECOVERY_ACTION];
    if (c->now->needs_reset || action)
        rule_raise(c->ctx,
                   &(struct evidence){RULE_gpu_needs_reset, address,
                                      .weight = action == RECOVER_WHEN_IDLE ? AS_WARNING : AS_RULED,
                                      .remedy = action == RECOVER_BY_REBOOT ? DRAIN_REBOOT : NULL},
                   "%s needs a %s, says its driver", c->who,
                   action == RECOVER_BY_REBOOT ? "reboot" : "reset");
    else if (whole && !((c->gpu->has_ever & ~c->now->has) >> GPU_RECOVERY_ACTION & 1))
        rule_close(c->ctx, RULE_gpu_needs_reset, address, 0, "the driver asks for nothing more");
}

void gpu_judge(struct rule_context ctx, struct gpu *gpu, const struct gpu_row *row)
{
    const int64_t now_ms = ctx.now.steady_ms;
    struct comparison c = {ctx, gpu, row, &gpu->row};
    const double seconds = (double)(now_ms - gpu->row_ms) / 1e3;
    snprintf(c.who, sizeof c.who, gpu->uuid[0] ? "GPU %s (%s)" : "GPU %s", gpu->label, gpu->uuid);
    follow_energy(&c);
    const bool whole = judge_life(&c);
    judge_recovery(&c, whole);
    judge_memory(&c, seconds);
    if (whole) {
        judge_throttling(&c);
        link_judge_errors(ctx, gpu->address, &gpu->link_errors,
                          growth(&c, GPU_PCIE_REPLAYS) + growth(&c, GPU_NVLINK_ERRORS), seconds,
                          growth(&c, GPU_NVLINK_ERRORS) ? "NVLink errors" : "PCIe replays");
        link_judge_size(ctx, gpu->address, GPU_LANES, row->values[GPU_PCIE_WIDTH]);
        if (gpu_has(row, GPU_NVLINKS_UP) && !row->values[GPU_MIG_ENABLED]) /* MIG turns them off */
            link_judge_size(ctx, gpu->address, NVLINKS, row->values[GPU_NVLINKS_UP]);
    }
    gpu->has_ever |= row->has;
    gpu->row = *row;
    gpu->row_ms = now_ms;
}

bool gpu_has_own_width(struct rule_context ctx, const char *address)
{
    return rule_has_watermark(ctx, &(struct evidence){RULE_link_narrow, address, GPU_LANES});
}
