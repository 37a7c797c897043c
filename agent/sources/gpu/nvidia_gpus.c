#include "agent/sources/gpu/nvidia_gpus.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/rules/gpus.h"

enum { NVIDIA_ID = 0x10DE, DISPLAY_CLASS = 3 };

/* By PCI address, since numbers shift when a GPU goes. A lost one may give nothing but its number.
 */
static struct nvidia_gpu *find(const struct nvidia_gpus *gpus, const struct table_row *row)
{
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->all[i]->gpu;
        if (row->address[0] ? strcmp(gpu->address, row->address) == 0
                            : strcmp(gpu->label, row->label) == 0)
            return gpus->all[i];
    }
    return NULL;
}

bool nvidia_gpus_repeat(struct nvidia_gpus *gpus, const struct table_row *row)
{
    const struct nvidia_gpu *known = find(gpus, row);
    return known && known->in_round;
}

void nvidia_gpus_take(struct nvidia_gpus *gpus, struct rule_context ctx,
                      const struct table_row *row)
{
    struct nvidia_gpu *known = find(gpus, row);
    if (!known && gpus->count < GPUS_MAX && (known = calloc(1, sizeof *known))) {
        gpus->all[gpus->count++] = known;
        snprintf(known->gpu.address, ADDRESS_CHARS, "%s%s", row->address[0] ? row->address : "gpu",
                 row->address[0] ? "" : row->label);
        snprintf(known->gpu.label, sizeof known->gpu.label, "%s", row->address + 5);
    }
    if (!known)
        return;
    if (row->label[0])
        memcpy(known->gpu.label, row->label, sizeof row->label);
    if (row->uuid[0])
        memcpy(known->gpu.uuid, row->uuid, sizeof row->uuid);
    for (size_t i = 0; i < gpus->count; i++) /* one that has gone must not share its number */
        if (gpus->all[i] != known && strcmp(gpus->all[i]->gpu.label, known->gpu.label) == 0)
            gpus->all[i]->shown = false;
    known->in_round = known->shown = true;
    gpu_judge(ctx, &known->gpu, &row->row);
}

/* Not those that are passed through to a guest, or that another driver has. */
static void search_bus(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/bus/pci/devices");
    for (const char *address; (address = listing_next(&listing));) {
        uint64_t vendor, class;
        probe_enter(probe, "sys/bus/pci/devices/%s", address);
        if (!probe_number(probe, "vendor", &vendor) || vendor != NVIDIA_ID ||
            !probe_number(probe, "class", &class) || class >> 16 != DISPLAY_CLASS ||
            probe_has(probe, "physfn"))
            continue;
        const char *driver = probe_link(probe, "driver"),
                   *name = driver ? strrchr(driver, '/') : NULL;
        if (!name || strcmp(name, "/nvidia") == 0)
            gpus_expect(probe_context(probe), GPU_NVIDIA, address);
    }
}

size_t nvidia_gpus_end_round(struct nvidia_gpus *gpus, struct probe *probe, size_t *known)
{
    const char *addresses[GPUS_MAX];
    size_t count = 0;
    bool unaddressed = false;
    for (size_t i = 0; i < gpus->count; i++) {
        struct nvidia_gpu *each = gpus->all[i];
        if (each->in_round && !scan_prefix(each->gpu.address, "gpu"))
            addresses[count++] = each->gpu.address;
        else
            unaddressed |= each->in_round;
        each->shown &= each->in_round;
        each->in_round = false;
    }
    if (known && !gpus->bus_searched) {
        search_bus(probe);
        gpus->bus_searched = true;
    }
    const size_t had = gpus_judge_presence(probe_context(probe), GPU_NVIDIA, addresses, count);
    if (known)
        *known = had;
    return count + unaddressed;
}

void nvidia_gpus_show(const struct nvidia_gpus *gpus, struct probe *probe)
{
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->all[i]->gpu;
        struct device *device = gpus->all[i]->shown ? probe_device(probe, gpu->address) : NULL;
        if (device) {
            device->expected = (1U << GPU_IDLE_TIME) - 1;
            gpu_show(gpu, device);
        }
    }
}

void nvidia_gpus_hide(struct nvidia_gpus *gpus)
{
    for (size_t i = 0; i < gpus->count; i++)
        gpus->all[i]->shown = gpus->all[i]->in_round = false;
}
