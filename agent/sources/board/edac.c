/* Memory errors, as the kernel's EDAC counts them for each controller since the boot. Firmware that
 * handles errors first may hide them. */
#include <inttypes.h>
#include <stdio.h>

#include "agent/rules/trend.h"
#include "agent/sources/core/probe.h"
#include "agent/state/watermarks.h"

#define FOLDER "sys/devices/system/edac/mc"

enum { CORRECTED, UNCORRECTED };
enum { CORRECTED_LIMIT = 100 };

static const struct field fields[] = {
    [CORRECTED] = {"edac_corrected_errors_total", "ce_count", COUNTER, 1,
                   M_memory_corrected_errors_per_second},
    [UNCORRECTED] = {"edac_uncorrectable_errors_total", "ue_count", COUNTER, 1, NO_METRIC},
};

/* Returns ", most on LABEL", or nothing. Old kernels only count by chip-select row. */
static const char *blame_module(struct probe *probe, const char *controller, const char *count_file,
                                char where[96])
{
    struct listing listing;
    char dimm_file[32];
    uint64_t most = 0, count;
    where[0] = '\0';
    snprintf(dimm_file, sizeof dimm_file, "dimm_%s", count_file);
    probe_list(probe, &listing, FOLDER "/%s", controller);
    for (const char *name; (name = listing_next(&listing));) {
        const bool row = name_is_numbered(name, "csrow");
        probe_enter(probe, FOLDER "/%s/%s", controller, name);
        if (!probe_number(probe, row ? count_file : dimm_file, &count) || !count ||
            count < most + row)
            continue;
        const char *label = probe_line(probe, "dimm_label");
        snprintf(where, 96, ", most on %.64s", label && *label ? label : name);
        most = count;
    }
    return where;
}

static void judge(struct probe *probe, const struct device *controller)
{
    char where[96];
    const char *name = controller->name;
    const struct evidence evidence = {RULE_memory_uncorrectable, name, 0,
                                      controller->now[UNCORRECTED]};
    if (device_has(controller, UNCORRECTED) && watermarks_rose(&evidence))
        findings_raise(&evidence, "EDAC counts %" PRIu64 " uncorrectable memory errors%s",
                       evidence.observed, blame_module(probe, name, "ue_count", where));
    if (trend_fills(controller->memo, device_growth(controller, CORRECTED), CORRECTED_LIMIT,
                    probe->seconds))
        findings_raise(&(struct evidence){RULE_memory_corrected, name},
                       "EDAC's corrected memory errors are growing by over %d an hour%s",
                       CORRECTED_LIMIT, blame_module(probe, name, "ce_count", where));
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
