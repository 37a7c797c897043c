/* AMD's and Intel's GPUs, from /sys/class/drm. One that sleeps is left asleep: a reading would wake
 * it, and show a load that is not there. */
#include <stdio.h>

#include "agent/rules/gpu_presence.h"
#include "agent/rules/gpus.h"
#include "agent/sources/gpu/gpu.h"

#define CARD "sys/class/drm/%s"

struct memo {
    struct gpu_past past;
    struct gpu gpu;
};

struct card {
    struct probe *probe;
    const char *name;
    const struct gpu *gpu;
    struct gpu_row row;
};

static bool take(struct card *card, enum gpu_field field, const char *file, uint64_t most)
{
    uint64_t number;
    const bool ok = probe_number(card->probe, file, &number);
    if (ok && number <= most)
        gpu_set(&card->row, field, number);
    else if (!ok)
        probe_trouble(card->probe, file);
    return gpu_has(&card->row, field);
}

/* A counter's rise for each millisecond since the last reading; negative if that is not known. */
static double pace(const struct card *card, enum gpu_field field)
{
    const struct gpu_row *before = &card->gpu->row;
    if (!gpu_has(&card->row, field) || !gpu_has(before, field))
        return -1;
    return ((double)card->row.values[field] - (double)before->values[field]) /
           (card->probe->seconds * 1e3);
}

static void read_hwmon(struct card *card)
{
    struct listing listing;
    probe_list(card->probe, &listing, CARD "/device/hwmon", card->name);
    const char *hwmon = listing_next(&listing);
    if (!hwmon)
        return;
    probe_enter(card->probe, CARD "/device/hwmon/%s", card->name, hwmon);
    if (!take(card, GPU_TEMPERATURE, "temp1_input", 200000))
        take(card, GPU_TEMPERATURE, "temp2_input", 200000);
    take(card, GPU_MEMORY_TEMPERATURE, "temp3_input", 200000);
    if (!take(card, GPU_POWER_LIMIT, "power1_cap", INT64_MAX))
        take(card, GPU_POWER_LIMIT, "power1_max", INT64_MAX);
    if (take(card, GPU_ENERGY, "energy1_input", INT64_MAX))
        card->row.values[GPU_ENERGY] /= 1000;
    if (!take(card, GPU_POWER, "power1_average", INT64_MAX) &&
        !take(card, GPU_POWER, "power1_input", INT64_MAX) && pace(card, GPU_ENERGY) >= 0)
        gpu_set(&card->row, GPU_POWER, (uint64_t)(pace(card, GPU_ENERGY) * 1e6));
}

/* The levels are listed as "2: 1084Mhz", with a star on the current one. */
static void take_level(struct card *card, enum gpu_field field, const char *file)
{
    char *text = probe_text(card->probe, file);
    for (const char *line; text && (line = scan_line(&text));) {
        const char *at = scan_past(line, ":");
        uint64_t megahertz;
        if (at && strchr(at, '*') && scan_number(&at, 'M', &megahertz))
            gpu_set(&card->row, field, megahertz);
    }
}

/* Each block of the chip has a file, with the lines "ue: N" and "ce: N". */
static void read_ras(struct card *card)
{
    struct listing listing;
    struct gpu_row *row = &card->row;
    probe_list(card->probe, &listing, CARD "/device/ras", card->name);
    for (const char *file; (file = listing_next(&listing));) {
        const char *text = strstr(file, "_err_count") ? probe_text(card->probe, file) : NULL;
        uint64_t count;
        if (text && scan_keyed(text, "ue", &count))
            gpu_set(row, GPU_UNCORRECTABLE, row->values[GPU_UNCORRECTABLE] + count);
        if (text && scan_keyed(text, "ce", &count))
            gpu_set(row, GPU_CORRECTED, row->values[GPU_CORRECTED] + count);
    }
}

/* Not pcie_bw, which blocks for a second. */
static void read_amd(struct card *card)
{
    take(card, GPU_UTILIZATION, "gpu_busy_percent", 100);
    take(card, GPU_MEMORY_UTILIZATION, "mem_busy_percent", 100);
    take(card, GPU_MEMORY_USED, "mem_info_vram_used", INT64_MAX);
    take(card, GPU_MEMORY_SIZE, "mem_info_vram_total", INT64_MAX);
    take(card, GPU_PCIE_REPLAYS, "pcie_replay_count", INT64_MAX);
    take_level(card, GPU_CLOCK, "pp_dpm_sclk");
    take_level(card, GPU_MEMORY_CLOCK, "pp_dpm_mclk");
    read_ras(card);
    read_hwmon(card);
}

/* The first tile, under i915's names or xe's. */
static void read_intel(struct card *card)
{
    static const struct {
        const char *folder, *clock, *idle, *reasons[2];
    } drivers[] = {
        {"gt/gt0",
         "rps_act_freq_mhz",
         "rc6_residency_ms",
         {"throttle_reason_thermal", "throttle_reason_prochot"}},
        {"device/tile0/gt0",
         "freq0/act_freq",
         "gtidle/idle_residency_ms",
         {"freq0/throttle/reason_thermal", "freq0/throttle/reason_prochot"}},
    };
    for (size_t i = 0; i < 2 && !card->row.has; i++) {
        uint64_t reason;
        probe_enter(card->probe, CARD "/%s", card->name, drivers[i].folder);
        take(card, GPU_CLOCK, drivers[i].clock, 100000);
        take(card, GPU_IDLE_TIME, drivers[i].idle, INT64_MAX);
        for (size_t j = 0; j < 2; j++)
            if (probe_number(card->probe, drivers[i].reasons[j], &reason))
                gpu_set(&card->row, GPU_THROTTLED, card->row.values[GPU_THROTTLED] || reason);
    }
    const double idle = pace(card, GPU_IDLE_TIME);
    if (idle >= 0)
        gpu_set(&card->row, GPU_UTILIZATION, idle < 1 ? (uint64_t)(100.5 - 100 * idle) : 0);
    read_hwmon(card);
}

/* Fills in the address if the card is the vendor's. A partition of a GPU has no PCI device. */
static bool identify(struct probe *probe, enum gpu_vendor vendor, const char *name,
                     char address[ADDRESS_CHARS])
{
    probe_enter(probe, CARD "/device", name);
    const char *uevent = probe_text(probe, "uevent");
    const char *slot = uevent ? scan_past(uevent, "PCI_SLOT_NAME=") : NULL;
    const bool by_driver = slot && (vendor == GPU_AMD ? strstr(uevent, "DRIVER=amdgpu\n") != NULL
                                                      : strstr(uevent, "DRIVER=i915\n") ||
                                                            strstr(uevent, "DRIVER=xe\n"));
    if (!by_driver && !probe_is(probe, "vendor", vendor == GPU_AMD ? "0x1002" : "0x8086"))
        return false;
    if (!slot || !scan_address(slot, address))
        snprintf(address, ADDRESS_CHARS, "%s", name);
    return true;
}

static void read_card(struct probe *probe, enum gpu_vendor vendor, const char *name,
                      struct device *device)
{
    struct gpu *gpu = &((struct memo *)device->memo)->gpu;
    struct card card = {probe, name, gpu};
    snprintf(gpu->address, sizeof gpu->address, "%s", device->name);
    snprintf(gpu->label, sizeof gpu->label, "%s", name);
    if (probe_asleep(probe, "power/runtime_status")) {
        probe_health(probe, SOURCE_WORKING, "%s is suspended, and left asleep", name);
        gpu->row = card.row;
    } else {
        (vendor == GPU_AMD ? read_amd : read_intel)(&card);
        gpu_judge(probe_context(probe), gpu, &card.row);
    }
    device->expected = gpu->has_ever;
    gpu_show(gpu, device);
}

static void read_cards(struct probe *probe, enum gpu_vendor vendor)
{
    struct listing listing;
    const char *addresses[GPUS_MAX];
    size_t count = 0;
    if (gpu_paused(probe))
        return;
    probe_list(probe, &listing, "sys/class/drm");
    for (const char *name; count < GPUS_MAX && (name = listing_next(&listing));) {
        char address[ADDRESS_CHARS];
        struct device *device =
            name_is_numbered(name, "card") && identify(probe, vendor, name, address)
                ? probe_device(probe, address)
                : NULL;
        if (device) {
            addresses[count++] = device->name;
            read_card(probe, vendor, name, device);
        }
    }
    gpus_judge_presence(probe_context(probe), vendor, addresses, count);
}

static void read_amd_cards(struct probe *probe)
{
    read_cards(probe, GPU_AMD);
}

static void read_intel_cards(struct probe *probe)
{
    read_cards(probe, GPU_INTEL);
}

const struct source source_amdgpu = {
    .name = "amdgpu",
    GPU_SOURCE,
    .finish = gpu_finish,
    .memo_bytes = sizeof(struct memo),
    .probe = read_amd_cards,
    .absent = "no AMD GPU in /sys/class/drm",
};

const struct source source_intel_gpu = {
    .name = "intel_gpu",
    GPU_SOURCE,
    .finish = gpu_finish,
    .memo_bytes = sizeof(struct memo),
    .probe = read_intel_cards,
    .absent = "no Intel GPU with counters in /sys/class/drm",
};
