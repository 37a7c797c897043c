#include <stdio.h>
#include <stdlib.h>

#include "agent/commands/commands.h"
#include "agent/sources/sampler.h"
#include "proto/host/text.h"

/* name{label="device"}, escaped as Prometheus does. */
static void add_name(struct text *out, const struct source *source, const struct device *device,
                     size_t field)
{
    text_add(out, "%s", source->fields[field].name);
    if (!device || !device->name[0])
        return;
    text_add(out, "{%s=\"", source->label);
    for (const char *c = device->name; *c; c++)
        text_add(out, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    text_add(out, "\"}");
}

/* With a null device, the reading is missing. */
static void print_reading(const struct source *source, const struct device *device, size_t field,
                          bool json)
{
    char name[160], line[1024];
    struct text out = TEXT_IN(name);
    add_name(&out, source, device, field);
    text_defang(name);

    out = TEXT_IN(line);
    if (json) {
        text_add(&out, "{\"source\":\"%s\",\"name\":", source->name);
        text_add_json(&out, name);
        text_add(&out, ",\"value\":");
    } else {
        text_add(&out, "%s ", name);
    }
    if (device && device_has(device, field)) {
        const double unit = source->fields[field].unit, value = (double)device->now[field] * unit;
        text_add(&out, unit < 1 ? "%.15g" : "%.0f", value);
    } else {
        text_add(&out, "null");
    }
    printf("%s%s\n", line, json ? "}" : "");
}

static void print_source(const struct readings *readings, bool json)
{
    const struct source *source = readings->source;
    for (size_t field = 0; field < source->field_count; field++) {
        bool printed = false;
        for (size_t i = 0; i < readings->count; i++) {
            if (source->fields[field].key && readings->devices[i].name[0])
                continue;
            print_reading(source, &readings->devices[i], field, json);
            printed = true;
        }
        if (!printed)
            print_reading(source, NULL, field, json);
    }
}

static int run(struct call *call)
{
    const char *root = "/";
    bool json = false;
    struct option options[] = {
        ROOT_OPTION(&root),
        {"json", OPTION_SWITCH, &json, NULL, "one object a line: source, name, value"},
        {0},
    };
    cli_parse(call, options, 0, 0);

    struct sampler sampler;
    struct fault why;
    if (!sampler_open(&sampler, root, &why))
        return log_error(&why);
    sampler_log_health(&sampler, sampler_read(&sampler, 0));
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        print_source(&sampler.readings[i], json);
    sampler_close(&sampler);
    return EXIT_SUCCESS;
}

const struct command command_sample = {"sample", "[--root DIR] [--json]",
                                       "Print one reading of every source, before aggregation",
                                       "Values are in base units, and a missing one is null.", run};
