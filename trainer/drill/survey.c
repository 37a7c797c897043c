#include "trainer/drill/survey.h"

#include "trainer/drill/faults.h"

#define IN_THE_JOB "the job ends with its own error, and no counter of the node shows it"

static const struct row {
    const char *group, *failure, *drills, *note;
} rows[] = {
    {"platform code", "concurrency", "hung-job", "as a deadlock looks from outside"},
    {"platform code", "API mismatch", NULL, IN_THE_JOB},
    {"platform code", "exception handling", NULL, IN_THE_JOB},
    {"platform code", "misconfiguration", "throttled-job", "as a wrong CPU limit looks"},
    {"platform code", "access control", NULL, "Picket reads no permissions and no audit log"},
    {"platform code", "memory leak", "memory-leak"},
    {"platform maintenance", "operator error", NULL,
     "it has no signs of its own; the other drills cover its effects"},
    {"platform maintenance", "tool or library fault", NULL, IN_THE_JOB},
    {"platform resources", "contention",
     "cpu-occupy cache-thrash memory-bandwidth io-metadata io-bandwidth"},
    {"platform resources", "GPU contention", "gpu-contention gpu-leftover"},
    {"platform resources", "overload", "memory-eater", "within the cap on memory"},
    {"accelerator", "bit flip", "gpu-ecc-storm memory-ecc-storm",
     "a flip that ECC misses is for picket_guard, inside the job"},
    {"accelerator", "stuck-at", "stuck-sensor", "a stuck bit in a result is for picket_guard"},
    {"accelerator", "out of memory", "gpu-out-of-memory"},
    {"accelerator", "off the bus", "gpu-off-bus"},
    {"network", "congestion", "network-occupy"},
    {"network", "packet loss", "packet-loss"},
    {"network", "InfiniBand fault", "infiniband-errors"},
    {"network", "Ethernet fault", "ethernet-down"},
    {"node", "crash", "dead-node"},
    {"node", "partition", "partition"},
};

json_t *survey_rows(void)
{
    json_t *all = json_array();
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++)
        json_array_append_new(all,
                              json_pack("{ss ss ss? ss?}", "group", row->group, "failure",
                                        row->failure, "drills", row->drills, "note", row->note));
    return all;
}

json_t *survey_drills(void)
{
    json_t *all = json_array();
    for (const struct drill *drill = drills; drill < drills + DRILL_COUNT; drill++)
        json_array_append_new(all,
                              json_pack("{ss ss ss}", "drill", drill->name, "type",
                                        drill->stage ? "staged" : "real", "injects", drill->what));
    return all;
}
