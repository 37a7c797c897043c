#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/commands/commands.h"
#include "agent/sources/core/sampler.h"
#include "common/clock.h"

/* With a null device, the reading is missing. */
static void print_reading(const struct source *source, const struct device *device, size_t field,
                          bool json)
{
    char name[2 * SOURCE_MAX_NAME + 128], line[2 * sizeof name + 128];
    struct text out = TEXT_IN(name);
    device_add_name(&out, source, device, field);
    const double value = device ? device_value(source, device, field) : NAN;

    out = TEXT_IN(line);
    if (json) {
        text_add(&out, "{\"source\":\"%s\"", source->name);
        text_add_member(&out, "name", name);
        text_add(&out, ",\"value\":");
    } else {
        text_add(&out, "%s ", name);
    }
    if (isnan(value))
        text_add(&out, "null");
    else
        text_add(&out, source->fields[field].unit < 1 ? "%.15g" : "%.0f", value);
    printf("%s%s\n", line, json ? "}" : "");
}

/* Every node should have the files in /proc. Of hardware, only what it has can be missing. */
static void print_source(const struct readings *readings, bool json)
{
    const struct source *source = readings->source;
    for (size_t field = 0; field < source->field_count; field++) {
        bool printed = source->probe != NULL;
        EACH_DEVICE (device, readings) {
            if (source->probe ? !((device->has_now | device->expected) >> field & 1)
                              : source->fields[field].key && device->name[0])
                continue;
            print_reading(source, device, field, json);
            printed = true;
        }
        if (!printed)
            print_reading(source, NULL, field, json);
    }
}

static int run(struct call *call)
{
    static struct node_state state;
    static struct rules rules;
    static struct sampler sampler;
    sampler.settings = (struct probe_settings){.interval_ms = SECOND_MS, .once = true};
    bool json = false;
    struct option options[] = {
        {"json", OPTION_SWITCH, &json, NULL, "one object a line: source, name, value"},
        SAMPLER_OPTIONS(&sampler.settings),
        {0},
    };
    cli_parse(call, options, 0, 0);

    struct error err;
    rules_init(&rules, &state);
    sampler.settings.rules = &rules;
    if (!sampler_open(&sampler, &err))
        return log_error(&err);
    sampler_read(&sampler);
    const struct readings *probes[PROBED_COUNT];
    workers_borrow_all(probes);
    for (size_t i = 0; i < PARSED_COUNT; i++)
        print_source(&sampler.procfs.readings[i], json);
    for (size_t i = 0; i < PROBED_COUNT; i++)
        if (probes[i])
            print_source(probes[i], json);
    workers_return_all(probes);
    workers_stop();
    return EXIT_SUCCESS;
}

const struct command command_sample = {"sample", "[--root DIR] [--json]",
                                       "Print one reading of every source, before aggregation",
                                       "Values are in base units, and a missing one is null.", run};
