/* PCIe errors and link widths, of the cards that jobs use and of the bridges that lead to them. A
 * link's speed is not judged, since it drops at idle. */
#include <errno.h>

#include "agent/rules/gpus.h"
#include "agent/rules/links.h"
#include "agent/sources/core/probe.h"

enum { CORRECTED, NONFATAL, FATAL, WIDTH, MAX_WIDTH };
enum { STORAGE = 1, NETWORK, DISPLAY, PROCESSOR = 11, ACCELERATOR = 18 };
enum { PCI_BRIDGE = 0x0604, WIDEST = 32 };

static const struct field fields[] = {
    [CORRECTED] = {"pcie_corrected_errors_total", NULL, COUNTER, 1, M_pcie_errors_per_second},
    [NONFATAL] = {"pcie_nonfatal_errors_total", NULL, COUNTER, 1, M_pcie_errors_per_second},
    [FATAL] = {"pcie_fatal_errors_total", NULL, COUNTER, 1, M_pcie_errors_per_second},
    [WIDTH] = {"pcie_link_width", NULL, GAUGE, 1, NO_METRIC},
    [MAX_WIDTH] = {"pcie_link_max_width", NULL, GAUGE, 1, NO_METRIC},
};

struct memo {
    enum { UNEXAMINED, IGNORED, ON_THE_WAY, CARD, GPU } kind;
    float errors;
};

static unsigned examine(struct probe *probe)
{
    uint64_t class;
    if (probe_has(probe, "physfn"))
        return IGNORED;
    if (!probe_number(probe, "class", &class))
        return CARD;
    const uint64_t base = class >> 16;
    if (base == DISPLAY)
        return GPU;
    if (base == STORAGE || base == NETWORK || base == PROCESSOR || base == ACCELERATOR)
        return CARD;
    return class >> 8 == PCI_BRIDGE ? ON_THE_WAY : IGNORED;
}

/* A line for each kind of error, and last their total. */
static void read_errors(struct probe *probe, struct device *device, size_t field, const char *file)
{
    char *text = probe_text(probe, file);
    uint64_t sum = 0, count;
    bool any = false;
    for (const char *line; text && (line = scan_line(&text));) {
        const char *last = strrchr(line, ' ');
        if (last && scan_number(&last, ' ', &count)) {
            sum = scan_prefix(line, "TOTAL_ERR_") ? count : sum + count;
            any = true;
        }
    }
    if (any)
        device_set(device, field, sum);
    else if ((probe->error = text ? EBADMSG : probe->error))
        probe_trouble(probe, file);
}

/* An idle GPU narrows its link to save power, so its own source judges that, by its load. */
static void read_width(struct probe *probe, struct device *device, bool is_a_gpu)
{
    uint64_t width;
    if (probe_asleep(probe, "power/runtime_status") ||
        !probe_number(probe, "current_link_width", &width) || width > WIDEST)
        return;
    device_set(device, WIDTH, width);
    if (probe_number(probe, "max_link_width", &width) && width <= WIDEST)
        device_set(device, MAX_WIDTH, width);
    if (!is_a_gpu && !gpu_has_own_width(probe_context(probe), device->name))
        link_judge_size(probe_context(probe), device->name, PCIE_LANES, device->now[WIDTH]);
}

/* Errors from before the first reading are not judged: many cards log some as they start. */
static void read_device(struct probe *probe, struct device *device)
{
    struct memo *memo = device->memo;
    probe_enter(probe, "sys/bus/pci/devices/%s", device->name);
    memo->kind = memo->kind ? memo->kind : examine(probe);
    if (memo->kind == IGNORED)
        return;
    read_errors(probe, device, CORRECTED, "aer_dev_correctable");
    read_errors(probe, device, NONFATAL, "aer_dev_nonfatal");
    read_errors(probe, device, FATAL, "aer_dev_fatal");
    if (memo->kind == CARD || memo->kind == GPU)
        read_width(probe, device, memo->kind == GPU);
    link_judge_errors(probe_context(probe), device->name, &memo->errors,
                      device_growth(device, CORRECTED), probe->seconds, "corrected PCIe errors");
    link_judge_aer(probe_context(probe), device->name, device_growth(device, NONFATAL),
                   device_growth(device, FATAL));
}

static void read_devices(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, "sys/bus/pci/devices");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *device = probe_device(probe, name);
        if (device)
            read_device(probe, device);
    }
}

const struct source source_pcie = {
    .name = "pcie",
    .label = "device",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct memo),
    .probe = read_devices,
    .absent = "no PCIe device with error counters or a link width",
};
