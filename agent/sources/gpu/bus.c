#include "agent/sources/gpu/bus.h"

#include "agent/rules/gpu_presence.h"

enum { DISPLAY = 0x03, ACCELERATOR = 0x12, OTHER_BRIDGE = 0x0680 }; /* PCI classes */

static const struct vendor {
    uint16_t id;
    const char *source, *drivers;
} vendors[GPU_VENDORS] = {
    [GPU_NVIDIA] = {0x10DE, "nvidia", "nvidia"},
    [GPU_AMD] = {0x1002, "amdgpu", "amdgpu"},
    [GPU_INTEL] = {0x8086, "intel_gpu", "i915,xe"},
};

/* Intel's integrated GPUs are those on the root bus. */
static bool is_a_card(struct probe *probe, enum gpu_vendor vendor, const char *address,
                      uint64_t class)
{
    return (class >> 16 == DISPLAY || class >> 16 == ACCELERATOR) && !probe_has(probe, "physfn") &&
           (vendor != GPU_INTEL || !scan_prefix(address, "0000:00:"));
}

struct gpu_bus gpu_bus_search(struct probe *probe, enum gpu_vendor vendor, bool expect)
{
    struct gpu_bus bus = {0};
    struct listing listing;
    probe_list(probe, &listing, "sys/bus/pci/devices");
    for (const char *address; (address = listing_next(&listing));) {
        uint64_t id, class;
        probe_enter(probe, "sys/bus/pci/devices/%s", address);
        if (!probe_number(probe, "vendor", &id) || id != vendors[vendor].id ||
            !probe_number(probe, "class", &class))
            continue;
        bus.has_nvswitch |= vendor == GPU_NVIDIA && class >> 8 == OTHER_BRIDGE;
        if (!is_a_card(probe, vendor, address, class))
            continue;
        const char *link = probe_link(probe, "driver"), *slash = link ? strrchr(link, '/') : NULL;
        const bool driven = slash && scan_has_item(vendors[vendor].drivers, slash + 1);
        bus.driven += driven;
        if (slash && (strstr(slash, "vfio") || strstr(slash, "pci-stub")))
            gpus_forget(probe_context(probe), vendor, address, "it is passed through to a guest");
        else if (expect && (driven || !slash))
            gpus_expect(probe_context(probe), vendor, address);
    }
    return bus;
}

void gpu_bus_count_skipped(struct probe *probe)
{
    const struct rule_context ctx = probe_context(probe);
    const char *skip = probe->settings->skip;
    for (enum gpu_vendor vendor = 0; skip && vendor < GPU_VENDORS; vendor++)
        if (scan_has_item(skip, vendors[vendor].source))
            gpus_judge_count(ctx, vendor,
                             ctx.rules->gpus_wanted ? gpu_bus_search(probe, vendor, false).driven
                                                    : 0);
}
