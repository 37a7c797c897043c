/* Memory errors, as the kernel's EDAC counts them for each controller since the boot. Firmware that
 * handles errors first may hide them. */
#include <stdio.h>

#include "agent/rules/memory.h"
#include "agent/sources/core/probe.h"

#define FOLDER "sys/devices/system/edac/mc"

enum { CORRECTED, UNCORRECTED };

static const struct field fields[] = {
    [CORRECTED] = {"edac_corrected_errors_total", "ce_count", COUNTER, 1,
                   M_memory_corrected_errors_per_second},
    [UNCORRECTED] = {"edac_uncorrectable_errors_total", "ue_count", COUNTER, 1, NO_METRIC},
};

/* Old kernels only count by chip-select row, and a module that ties with a row is the better name.
 */
static void name_module(const struct memory_reading *reading, bool corrected,
                        char module[MODULE_NAME_CHARS])
{
    struct probe *probe = reading->context;
    struct listing listing;
    const char *row_file = corrected ? "ce_count" : "ue_count";
    const char *dimm_file = corrected ? "dimm_ce_count" : "dimm_ue_count";
    uint64_t most = 0, count;
    probe_list(probe, &listing, FOLDER "/%s", reading->controller);
    for (const char *name; (name = listing_next(&listing));) {
        const bool row = name_is_numbered(name, "csrow");
        probe_enter(probe, FOLDER "/%s/%s", reading->controller, name);
        if (!probe_number(probe, row ? row_file : dimm_file, &count) || !count ||
            count < most + row)
            continue;
        const char *label = probe_line(probe, "dimm_label");
        snprintf(module, MODULE_NAME_CHARS, "%s", label && *label ? label : name);
        most = count;
    }
}

static void judge(struct probe *probe, const struct device *controller)
{
    const struct memory_reading reading = {
        .controller = controller->name,
        .has_uncorrected = device_has(controller, UNCORRECTED),
        .uncorrected = controller->now[UNCORRECTED],
        .more_corrected = device_growth(controller, CORRECTED),
        .seconds = probe->seconds,
        .name_module = name_module,
        .context = probe,
    };
    memory_judge(probe_context(probe), &reading, controller->memo);
}

static void read_controllers(struct probe *probe)
{
    struct listing listing;
    probe_list(probe, &listing, FOLDER);
    for (const char *name; (name = listing_next(&listing));) {
        struct device *controller = name_is_numbered(name, "mc") ? probe_device(probe, name) : NULL;
        if (!controller)
            continue;
        probe_enter(probe, FOLDER "/%s", name);
        probe_fields(probe, controller);
        judge(probe, controller);
    }
}

const struct source source_edac = {
    .name = "edac",
    .label = "controller",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(float),
    .probe = read_controllers,
    .absent = "no memory controller in /" FOLDER,
};
