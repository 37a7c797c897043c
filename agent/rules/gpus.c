#include "agent/rules/gpus.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/rules/links.h"
#include "agent/rules/trend.h"
#include "agent/rules/xid.h"
#include "common/clock.h"

enum { MUTE_READINGS = 3, WHOLE_READINGS = 2, THROTTLED_READINGS = 3, CORRECTED_LIMIT = 100 };
enum { UNLISTED, ON_THE_BUS, LISTED }; /* a GPU's mark */
enum { RECOVER_BY_REBOOT = 2, RECOVER_WHEN_IDLE = 3 };

#define STILL_MS MINUTE_MS

/* Whatever else a live GPU lacks, it has one of these. */
#define VITAL                                                                                      \
    (1U << GPU_MEMORY_USED | 1U << GPU_TEMPERATURE | 1U << GPU_POWER | 1U << GPU_CLOCK |           \
     1U << GPU_UTILIZATION | 1U << GPU_ENERGY)

struct comparison {
    struct gpu *gpu;
    const struct gpu_row *now, *before;
    int64_t now_ms;
    char who[80];
};

static bool repeats(const struct comparison *h, enum gpu_field field)
{
    return gpu_has(h->now, field) && gpu_has(h->before, field) &&
           h->now->values[field] == h->before->values[field];
}

static uint64_t growth(const struct comparison *h, enum gpu_field field)
{
    const uint64_t now = h->now->values[field], before = h->before->values[field];
    return gpu_has(h->now, field) && gpu_has(h->before, field) && now > before ? now - before : 0;
}

/* The energy counter starts again when the driver initialises the GPU, as after a reset. */
static void follow_energy(const struct comparison *h)
{
    struct gpu *gpu = h->gpu;
    const uint64_t energy = h->now->values[GPU_ENERGY];
    if (!gpu_has(h->now, GPU_ENERGY) || !gpu_has(h->now, GPU_MEMORY_USED) || h->now->lost)
        return;
    if (energy < gpu->energy) {
        findings_close(RULE_xid, gpu->address, ANY_CODE, "the GPU has been reset");
        findings_close(RULE_gpu_lost, gpu->address, ANY_CODE, "the GPU has been reset");
    }
    if (gpu->energy && energy != gpu->energy)
        gpu->still_ms = h->now_ms;
    gpu->energy = energy;
}

/* A GPU that has fallen off the bus may go on giving its last temperature and power. An idle one
 * holds them too, so they count only if its memory has vanished or its energy has stopped. Returns
 * whether the GPU is well enough for its other readings to mean anything. */
static bool judge_life(const struct comparison *h)
{
    struct gpu *gpu = h->gpu;
    const bool still = repeats(h, GPU_TEMPERATURE) && repeats(h, GPU_POWER);
    const bool no_memory = (gpu->has_ever & ~h->now->has) >> GPU_MEMORY_USED & 1;
    const bool no_energy =
        gpu->still_ms && repeats(h, GPU_ENERGY) && still && h->now_ms - gpu->still_ms >= STILL_MS;
    gpu->mute = gpu->has_ever & VITAL && !(h->now->has & VITAL) ? gpu->mute + 1 : 0;
    gpu->stale = no_memory ? gpu->stale + 1 : 0;
    const bool whole = !h->now->lost && h->now->has & VITAL && !no_memory && !no_energy;
    gpu->whole = whole ? gpu->whole + (gpu->whole <= WHOLE_READINGS) : 0;

    const struct evidence lost = {RULE_gpu_lost, gpu->address},
                          frozen = {RULE_gpu_frozen, gpu->address};
    if (h->now->lost)
        findings_raise(&lost, "%s is lost: its driver cannot reach it", h->who);
    else if (gpu->mute >= MUTE_READINGS && !h->now->needs_reset)
        findings_raise(&lost, "%s is lost: it has stopped giving any reading", h->who);
    else if (gpu->stale >= 2 && still)
        findings_raise(&frozen,
                       "%s is frozen: its memory counters have vanished, and its "
                       "temperature and power stand still",
                       h->who);
    else if (no_energy)
        findings_raise(&frozen,
                       "%s is frozen: its energy counter, temperature and power have "
                       "stood still for a minute",
                       h->who);
    /* A new agent has no past of the GPU, so there it must show its memory to count as back. */
    if (gpu->whole == WHOLE_READINGS && gpu_has(h->now, GPU_MEMORY_USED) &&
        (findings_are_open(RULE_gpu_lost, gpu->address, 0) ||
         findings_are_open(RULE_gpu_frozen, gpu->address, 0))) {
        findings_close(RULE_gpu_lost, gpu->address, ANY_CODE, "the GPU is back");
        findings_close(RULE_gpu_frozen, gpu->address, 0, "the GPU is back");
        findings_close(RULE_xid, gpu->address, XID_OFF_THE_BUS, "the GPU is back");
    }
    if (gpu->whole >= WHOLE_READINGS && !h->now->needs_reset)
        findings_close_rebooted(gpu->address);
    return whole;
}

/* Raises the finding while the field is above 0, and closes it at 0. */
static void judge_flag(const struct comparison *h, enum gpu_field field, struct evidence evidence,
                       const char *what)
{
    evidence.device = h->gpu->address;
    if (gpu_has(h->now, field) && h->now->values[field])
        findings_raise(&evidence, "%s %s", h->who, what);
    else if (gpu_has(h->now, field))
        findings_close(evidence.rule, evidence.device, evidence.code, "the GPU no longer says so");
}

static void judge_memory(const struct comparison *h, double seconds)
{
    struct gpu *gpu = h->gpu;
    const struct evidence evidence = {RULE_gpu_memory_uncorrectable, gpu->address, 0,
                                      h->now->values[GPU_UNCORRECTABLE]};
    if (gpu_has(h->now, GPU_UNCORRECTABLE) && watermarks_rose(&evidence))
        findings_raise(&evidence, "%s has had %" PRIu64 " uncorrectable ECC errors", h->who,
                       evidence.observed);
    if (trend_fills(&gpu->corrected, growth(h, GPU_CORRECTED), CORRECTED_LIMIT, seconds))
        findings_raise(&(struct evidence){RULE_gpu_memory_corrected, gpu->address},
                       "%s has corrected ECC errors that grow by over %d an hour", h->who,
                       CORRECTED_LIMIT);
    judge_flag(h, GPU_REMAP_FAILED, (struct evidence){RULE_gpu_remap_failed},
               "has failed to remap a bad row of memory");
    judge_flag(h, GPU_REMAP_PENDING, (struct evidence){RULE_gpu_remap_pending},
               "has a bad row of memory, whose remap waits for a reset");
    judge_flag(h, GPU_RETIREMENT_PENDING, (struct evidence){RULE_gpu_remap_pending, .code = 1},
               "has a bad page of memory, whose retirement waits for a reset");
}

static void judge_throttling(const struct comparison *h)
{
    struct gpu *gpu = h->gpu;
    if (!gpu_has(h->now, GPU_THROTTLED))
        return;
    /* Up while it is throttled and down while it is not, so that a flicker is one finding. */
    const uint64_t reasons = h->now->values[GPU_THROTTLE_REASONS];
    if (h->now->values[GPU_THROTTLED])
        gpu->throttled += gpu->throttled < 3 * THROTTLED_READINGS;
    else
        gpu->throttled -= gpu->throttled > 0;
    if (h->now->values[GPU_THROTTLED] && gpu->throttled >= THROTTLED_READINGS)
        findings_raise(&(struct evidence){RULE_gpu_throttled, gpu->address},
                       "%s is throttled by %s", h->who,
                       reasons & 0x80   ? "the power brake"
                       : reasons & 0x60 ? "its thermal limit"
                                        : "a hardware slowdown");
    else if (!gpu->throttled)
        findings_close(RULE_gpu_throttled, gpu->address, 0, "it runs freely again");
}

static void judge_recovery(const struct comparison *h, bool whole)
{
    const char *address = h->gpu->address;
    const uint64_t action = h->now->values[GPU_RECOVERY_ACTION];
    if (h->now->needs_reset || action)
        findings_raise(
            &(struct evidence){RULE_gpu_needs_reset, address,
                               .weight = action == RECOVER_WHEN_IDLE ? AS_WARNING : AS_RULED,
                               .remedy = action == RECOVER_BY_REBOOT ? DRAIN_REBOOT : NULL},
            "%s needs a %s, says its driver", h->who,
            action == RECOVER_BY_REBOOT ? "reboot" : "reset");
    else if (whole && !((h->gpu->has_ever & ~h->now->has) >> GPU_RECOVERY_ACTION & 1))
        findings_close(RULE_gpu_needs_reset, address, 0, "the driver asks for nothing more");
}

void gpu_judge(struct gpu *gpu, const struct gpu_row *row, int64_t now_ms)
{
    struct comparison h = {gpu, row, &gpu->row, now_ms};
    const double seconds = (double)(now_ms - gpu->row_ms) / 1e3;
    snprintf(h.who, sizeof h.who, gpu->uuid[0] ? "GPU %s (%s)" : "GPU %s", gpu->label, gpu->uuid);
    follow_energy(&h);
    const bool whole = judge_life(&h);
    judge_recovery(&h, whole);
    judge_memory(&h, seconds);
    if (whole) {
        judge_throttling(&h);
        link_judge_errors(gpu->address, &gpu->link_errors,
                          growth(&h, GPU_PCIE_REPLAYS) + growth(&h, GPU_NVLINK_ERRORS), seconds,
                          growth(&h, GPU_NVLINK_ERRORS) ? "NVLink errors" : "PCIe replays");
        link_judge_size(gpu->address, GPU_LANES, row->values[GPU_PCIE_WIDTH]);
        if (gpu_has(row, GPU_NVLINKS_UP) && !row->values[GPU_MIG_ENABLED]) /* MIG turns them off */
            link_judge_size(gpu->address, NVLINKS, row->values[GPU_NVLINKS_UP]);
    }
    gpu->has_ever |= row->has;
    gpu->row = *row;
    gpu->row_ms = now_ms;
}

bool gpu_has_own_width(const char *address)
{
    return watermarks_have(rules[RULE_link_narrow].name, GPU_LANES, address);
}

void gpus_expect(enum gpu_vendor vendor, const char *address)
{
    if (!watermarks_have(rules[RULE_gpu_missing].name, vendor, address))
        watermarks_set(rules[RULE_gpu_missing].name, vendor, address, ON_THE_BUS);
}

struct roll {
    enum gpu_vendor vendor;
    size_t count;
    char addresses[GPUS_MAX][ADDRESS_CHARS];
};

static void enrol(const struct watermark *watermark, void *context)
{
    struct roll *roll = context;
    if (watermark->code == roll->vendor && watermark->value && roll->count < GPUS_MAX &&
        strcmp(watermark->name, rules[RULE_gpu_missing].name) == 0)
        snprintf(roll->addresses[roll->count++], ADDRESS_CHARS, "%s", watermark->device);
}

/* A container may be given only some of the bus's GPUs, so one that was never listed only warns. */
static void judge_absence(enum gpu_vendor vendor, const char *address)
{
    struct evidence evidence = {RULE_gpu_missing, address, vendor, UNLISTED};
    const uint64_t was = watermarks_fell(&evidence);
    if (findings_are_open(RULE_gpu_lost, address, 0))
        return;
    evidence.weight = was == LISTED ? AS_CRITICAL : AS_WARNING;
    if (was)
        findings_raise(&evidence,
                       was == LISTED ? "the GPU is missing: its driver no longer lists it"
                                     : "the PCI bus has this GPU, but its driver does not list it");
}

static void judge_count(enum gpu_vendor vendor, size_t count, int64_t wanted)
{
    static _Atomic size_t counts[GPU_VENDORS]; /* each one more than the count, once it is known */
    counts[vendor] = count + 1;
    int64_t total = 0;
    for (size_t i = 0; i < GPU_VENDORS; i++) {
        if (!counts[i])
            return;
        total += (int64_t)counts[i] - 1;
    }
    if (total < wanted)
        findings_raise(&(struct evidence){RULE_gpu_too_few, "gpus"},
                       "there are %d GPUs, fewer than the %d expected", (int)total, (int)wanted);
    else
        findings_close(RULE_gpu_too_few, NULL, 0, "all are there");
}

size_t gpus_judge_presence(enum gpu_vendor vendor, const char *const *addresses, size_t count,
                           int64_t wanted)
{
    struct roll roll = {vendor};
    for (size_t i = 0; i < count; i++)
        watermarks_fell(&(struct evidence){RULE_gpu_missing, addresses[i], vendor, LISTED});
    watermarks_each(enrol, &roll);
    for (size_t known = 0; known < roll.count; known++) {
        size_t i = 0;
        while (i < count && strcmp(addresses[i], roll.addresses[known]) != 0)
            i++;
        if (i == count)
            judge_absence(vendor, roll.addresses[known]);
    }
    judge_count(vendor, count, wanted);
    return roll.count;
}
