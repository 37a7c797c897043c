#include "agent/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/commands.h"
#include "proto/host/clock.h"
#include "proto/host/text.h"
#include "proto/names.h"

enum { SILENT_TICKS = 10, SILENT_MS = 15000 };

static const char *state_of(const struct status *status, bool running)
{
    const int64_t quiet_ms = clock_steady_ms() - status->tick_steady_ms;
    const char *name = state_name(status->summary.state);
    const bool stuck = quiet_ms > SILENT_MS && quiet_ms / SILENT_TICKS > status->interval_ms;
    return running && !stuck && name ? name : "silent";
}

static void add_key(struct text *out, const char *key, const char *value)
{
    text_add(out, ",\"%s\":", key);
    text_add_json(out, value && *value ? value : NULL);
}

static void add_number(struct text *out, const char *key, double value)
{
    text_add(out, ",\"%s\":", key);
    text_add_json_number(out, value);
}

static void add_model(struct text *out, uint64_t model)
{
    char id[MRT_ID_CHARS];
    mrt_format_id(model, id);
    add_key(out, "model", model ? id : NULL);
}

static void add_json_finding(struct text *out, const picket_Finding *finding)
{
    text_add(out, "{\"id\":%u,\"start\":", finding->id);
    text_add_seconds(out, finding->start_ms);
    add_key(out, "kind", finding->kind);
    add_key(out, "severity", severity_name(finding->severity));
    add_model(out, finding->model);
    add_number(out, "score", finding->score);
    text_add(out, ",\"metrics\":[");
    for (size_t i = 0; i < finding->causes_count; i++) {
        text_add(out, "%s{\"name\":", i ? "," : "");
        text_add_json(out, finding->causes[i].metric);
        add_number(out, "observed", finding->causes[i].observed);
        add_number(out, "expected", finding->causes[i].expected);
        text_add(out, "}");
    }
    text_add(out, "]");
    add_key(out, "message", finding->message);
    text_add(out, "}");
}

static void add_json(struct text *out, const struct status *status, bool running)
{
    text_add(out, "{\"running\":%s", running ? "true" : "false");
    add_key(out, "node", status->node);
    add_key(out, "state", state_of(status, running));
    add_number(out, "score", status->summary.score);
    add_number(out, "threshold", status->threshold);
    add_model(out, status->summary.model);
    add_key(out, "kernel", status->summary.kernel);
    add_key(out, "model_problem", status->summary.problem);
    add_key(out, "trainer", status->trainer);
    add_key(out, "trainer_problem", status->trainer_problem);
    add_number(out, "interval", (double)status->interval_ms / 1e3);
    text_add(out, ",\"time\":");
    text_add_seconds(out, status->tick_wall_ms);
    text_add(out,
             ",\"ticks\":%" PRIu64 ",\"missed_ticks\":%" PRIu64 ",\"dropped_reports\":%" PRIu64,
             status->ticks, status->missed_ticks, status->summary.dropped);
    text_add(out, ",\"findings\":[");
    for (size_t i = 0; i < status->finding_count; i++) {
        text_add(out, "%s", i ? "," : "");
        add_json_finding(out, &status->findings[i]);
    }
    text_add(out, "],\"sources\":[");
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        text_add(out, "%s{\"name\":", i ? "," : "");
        text_add_json(out, status->sources[i].name);
        add_key(out, "state", source_state_name(status->sources[i].state));
        add_key(out, "reason", status->sources[i].reason);
        text_add(out, "}");
    }
    text_add(out, "]}\n");
}

static void add_plain_model(struct text *out, struct status *status)
{
    char id[MRT_ID_CHARS];
    mrt_format_id(status->summary.model, id);
    text_add(out, "model     %s\nkernel    %s\n",
             status->summary.model ? id : "none: the built-in detector scores",
             status->summary.kernel);
    text_defang(status->summary.problem);
    text_defang(status->trainer_problem);
    if (status->summary.problem[0])
        text_add(out, "problem   %s\n", status->summary.problem);
    if (!status->trainer[0])
        text_add(out, "trainer   none\n");
    else if (status->trainer_problem[0])
        text_add(out, "trainer   %s: %s\n", status->trainer, status->trainer_problem);
    else
        text_add(out, "trainer   %s: %s\n", status->trainer,
                 status->trainer_reached ? "reached" : "not reached yet");
}

static void add_plain(struct text *out, struct status *status, bool running)
{
    text_add(out, "node      %s\nstate     %s\nscore     ", status->node,
             state_of(status, running));
    if (isnan(status->summary.score))
        text_add(out, "none");
    else
        text_add(out, "%.2f", (double)status->summary.score);
    if (!isnan(status->threshold))
        text_add(out, " (threshold %.2f)", (double)status->threshold);
    text_add(out, "\n");
    add_plain_model(out, status);
    text_add(out, "ticks     %" PRIu64 ", one each ", status->ticks);
    text_add_duration(out, status->interval_ms);
    text_add(out, "; %" PRIu64 " missed; the last at ", status->missed_ticks);
    text_add_local_time(out, status->tick_wall_ms);
    text_add(out, "\n%s", status->finding_count ? "" : "findings  none\n");
    for (size_t i = 0; i < status->finding_count; i++) {
        picket_Finding *finding = &status->findings[i];
        text_defang(finding->message);
        text_add(out, "finding   %u, %s since ", finding->id, finding->kind);
        text_add_local_time(out, finding->start_ms);
        text_add(out, ": %s\n", finding->message);
    }
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const struct source_health *source = &status->sources[i];
        text_add(out, "%-9s %-9s %s%s%s\n", i ? "" : "sources", source->name,
                 source_state_name(source->state), source->reason[0] ? ": " : "", source->reason);
    }
}

static int run(struct call *call)
{
    const char *dir = NULL;
    bool json = false;
    struct option options[] = {
        {"state", OPTION_TEXT, &dir, "DIR", "the agent's state folder (default /run/picket)"},
        {"json", OPTION_SWITCH, &json, NULL, "print one JSON object"},
        {0},
    };
    cli_parse(call, options, 0, 0);

    struct status status;
    struct fault why;
    bool running = false;
    const struct path own = status_default_dir();
    /* A user who has no agent of their own means the node's. */
    const bool node_wide = !dir && status_read(STATUS_NODE_DIR, &status, &running, &why) &&
                           running && access(own.text, F_OK) != 0;
    if (!node_wide && !status_read(dir ? dir : own.text, &status, &running, &why))
        return log_error(&why);

    char chars[16 << 10];
    struct text out = TEXT_IN(chars);
    if (json)
        add_json(&out, &status, running);
    else
        add_plain(&out, &status, running);
    fputs(chars, stdout);
    if (!running)
        log_line("error: the agent has stopped, and this was its last status; start "
                 "`picket-agent run`");
    return running ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_status = {"status", "[--state DIR] [--json]",
                                       "Show the running agent's state, score, model and sources",
                                       "Exits with 1 if no agent is running.", run};
