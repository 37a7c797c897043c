#include "agent/rules/gpu_presence.h"

#include <stdio.h>

#define DRIVER "nvidia"

enum { UNLISTED, ON_THE_BUS, LISTED }; /* a GPU's watermark */

void gpus_expect(struct rule_context ctx, enum gpu_vendor vendor, const char *address)
{
    const struct evidence evidence = {RULE_gpu_missing, address, vendor};
    if (!rule_has_watermark(ctx, &evidence))
        rule_set_watermark(ctx, &evidence, ON_THE_BUS);
}

struct known_gpus {
    enum gpu_vendor vendor;
    size_t count;
    char addresses[GPUS_MAX][ADDRESS_CHARS];
};

static void add_if_a_gpu(const struct watermark *watermark, void *context)
{
    struct known_gpus *known = context;
    if (watermark->code == known->vendor && watermark->value && known->count < GPUS_MAX &&
        strcmp(watermark->name, rule_table[RULE_gpu_missing].name) == 0)
        snprintf(known->addresses[known->count++], ADDRESS_CHARS, "%s", watermark->device);
}

/* A container may be given only some of the bus's GPUs, so one that was never listed only warns. */
static void judge_absence(struct rule_context ctx, enum gpu_vendor vendor, const char *address)
{
    struct evidence evidence = {RULE_gpu_missing, address, vendor, UNLISTED};
    const uint64_t was = rule_fell(ctx, &evidence);
    if (!was || rule_is_open(ctx, RULE_gpu_lost, address, 0))
        return;
    evidence.weight = was == LISTED ? AS_CRITICAL : AS_WARNING;
    rule_raise(ctx, &evidence,
               was == LISTED ? "the GPU is missing: its driver no longer lists it"
                             : "the PCI bus has this GPU, but its driver does not list it");
}

/* Only once every vendor's GPUs have been counted. */
static void judge_count(struct rule_context ctx, enum gpu_vendor vendor, size_t count)
{
    struct rules *rules = ctx.rules;
    int64_t total = 0;
    bool all_counted = true;
    pthread_mutex_lock(&rules->lock);
    rules->gpus_counted[vendor] = true;
    rules->gpu_counts[vendor] = count;
    for (size_t i = 0; i < GPU_VENDORS; i++) {
        all_counted &= rules->gpus_counted[i];
        total += (int64_t)rules->gpu_counts[i];
    }
    pthread_mutex_unlock(&rules->lock);
    if (all_counted && total < rules->gpus_wanted)
        rule_raise(ctx, &(struct evidence){RULE_gpu_too_few, "gpus"},
                   "there are %d GPUs, fewer than the %d expected", (int)total,
                   (int)rules->gpus_wanted);
    else if (all_counted)
        rule_close(ctx, RULE_gpu_too_few, NULL, 0, "all are there");
}

size_t gpus_judge_presence(struct rule_context ctx, enum gpu_vendor vendor,
                           const char *const *addresses, size_t count)
{
    struct known_gpus known = {vendor};
    for (size_t i = 0; i < count; i++)
        rule_fell(ctx, &(struct evidence){RULE_gpu_missing, addresses[i], vendor, LISTED});
    watermarks_each(rule_watermarks(ctx), add_if_a_gpu, &known);
    for (size_t k = 0; k < known.count; k++) {
        size_t i = 0;
        while (i < count && strcmp(addresses[i], known.addresses[k]) != 0)
            i++;
        if (i == count)
            judge_absence(ctx, vendor, known.addresses[k]);
    }
    judge_count(ctx, vendor, count);
    return known.count;
}

void gpu_driver_hangs(struct rule_context ctx, const char *address, const char *reason)
{
    rule_raise(ctx, &(struct evidence){RULE_gpu_hung, *address ? address : DRIVER},
               "the GPU driver hangs, and source nvidia is stuck: %s", reason);
}

void gpu_driver_fails(struct rule_context ctx, const char *reason)
{
    if (!rule_is_open(ctx, RULE_gpu_hung, NULL, 0))
        rule_raise(ctx, &(struct evidence){RULE_gpu_unreadable, DRIVER},
                   "source nvidia cannot read the GPUs: %s", reason);
}

void gpu_driver_answers(struct rule_context ctx)
{
    rule_close(ctx, RULE_gpu_hung, NULL, 0, "the driver answers again");
    rule_close(ctx, RULE_gpu_unreadable, DRIVER, 0, "the driver answers again");
}
