#include "trainer/drill/runner.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/signals.h"
#include "model_rt/detect/detector.h"
#include "trainer/drill/children.h"
#include "trainer/drill/json_member.h"
#include "trainer/drill/recording.h"
#include "trainer/drill/sandbox.h"
#include "trainer/drill/score.h"

/* In the samples of the agent that is watched. */
enum {
    FAULT_SAMPLES = 120,
    LINGER_SAMPLES = 10, /* after a fault is caught, for its explanation to settle */
    REST_SAMPLES = 10,
    /* A job is judged against its own first samples, and so is the idle time after it. */
    JOB_SAMPLES = MRT_SETTLE_SAMPLES + MRT_JOB_BASELINE_SAMPLES + 5,
    PATIENCE_SAMPLES = 600,
    STAGE_SAMPLES = 25, /* until the slow sources have been read twice */
};

#define STAGED_FAULT_MS (10 * SECOND_MS)
#define SILENCE_MS (20 * SECOND_MS) /* more, for a trainer to give a node up */
#define LEAST_PAUSE_MS 100

struct runner {
    const struct plan *plan;
    struct agent_poller *node;
    struct path scratch;
    struct recording recording;
    int64_t until_ms;
    json_t *rows;

    const struct round *round;
    struct workload workload;
    struct sandbox sandbox;
    struct score scores[DRILL_COUNT];
    int64_t since_ms; /* findings from then on are scored; 0 while none are */
};

/* The node is looked at about every other tick, since each look starts a process. */
static bool pause_and_look(struct runner *e, struct error *err)
{
    const struct round *round = e->round;
    const bool staging = e->sandbox.poller.program != NULL;
    const int64_t pause_ms = staging ? 0 : 2 * e->node->interval_ms;
    if (signals_wait(1000000 * (pause_ms < LEAST_PAUSE_MS ? LEAST_PAUSE_MS
                                : pause_ms > SECOND_MS    ? SECOND_MS
                                                          : pause_ms)))
        return FAIL(err, "all is cleaned up", "a signal stopped the drill");
    if (clock_steady_ms() > e->until_ms)
        return FAIL(err, "give a longer --max-time, or name fewer drills", "the time is up");
    if (e->node->renew_ms &&
        !(poller_poll(e->node, err) && poller_sees_no_job(e->node, e->plan->own_jobs, err)))
        return false;
    if (!workload_goes_on(&e->workload, err) || (staging && !sandbox_step(&e->sandbox, err)))
        return false;
    for (size_t i = 0; e->since_ms && i < round->count; i++)
        score_findings(&e->scores[i],
                       round->faults[i]->stage ? e->sandbox.findings : poller_findings(e->node),
                       e->since_ms);
    return true;
}

static bool await_samples(struct runner *e, int64_t samples, struct error *err)
{
    for (const int64_t until = e->node->ticks + samples; e->node->ticks < until;)
        if (!pause_and_look(e, err))
            return false;
    return true;
}

/* The drill's own polling can be unusual demand on an idle node. So a notice holds up only a fault
 * that is to be caught by one, once its job runs. */
static bool await_calm(struct runner *e, int64_t samples, struct error *err)
{
    if (!await_samples(e, samples, err))
        return false;
    const bool strict = e->node->job && e->round->traits & ONLY_DEMAND;
    const int64_t until_ms = clock_steady_ms() + MINUTE_MS;
    for (const int64_t until = e->node->ticks + PATIENCE_SAMPLES;
         !poller_is_calm(e->node, strict);) {
        if (e->node->ticks > until && clock_steady_ms() > until_ms)
            return FAIL(err, "see `picket-agent status`, and stop what else runs there",
                        "the node has not become calm in %d samples", PATIENCE_SAMPLES);
        if (!pause_and_look(e, err))
            return false;
    }
    return true;
}

static bool await_stage(struct runner *e, struct error *err)
{
    bool needs_detector = false;
    for (size_t i = 0; i < e->round->count; i++)
        needs_detector |=
            e->round->faults[i]->stage && !strcmp(e->round->faults[i]->kind, "anomaly");
    while (e->sandbox.poller.ticks < STAGE_SAMPLES || !e->sandbox.heard ||
           (needs_detector && !poller_is_calm(&e->sandbox.poller, true)))
        if (!pause_and_look(e, err))
            return false;
    return true;
}

static bool has_job(const struct round *round)
{
    return round->traits & (USES_JOB | USES_LINK);
}

/* The built-in detector warms up again for each job, and for the idle time after it. */
static int64_t job_samples(const struct runner *e)
{
    return JOB_SAMPLES + (*text_of(e->node->status, "model") ? 0 : MRT_WARM_UP_SAMPLES);
}

static int64_t fault_ms(const struct runner *e)
{
    const int64_t real_ms = e->round->real ? FAULT_SAMPLES * e->node->interval_ms : 0;
    const int64_t staged_ms = !e->round->staged                 ? 0
                              : e->round->traits & USES_TRAINER ? STAGED_FAULT_MS + SILENCE_MS
                                                                : STAGED_FAULT_MS;
    return e->plan->fault_ms ? e->plan->fault_ms : real_ms > staged_ms ? real_ms : staged_ms;
}

/* The agent hears of the job first, or it would take the job's start for a fault. */
static bool start_workload(struct runner *e, const char *dir, unsigned number, struct error *err)
{
    const struct round *round = e->round;
    int64_t sharers = 0;
    for (size_t i = 0; i < round->count; i++)
        sharers += (round->faults[i]->traits & USES_MEMORY) != 0;
    e->workload = (struct workload){dir,
                                    (e->plan->memory_mib << 20) / (sharers ? sharers : 1),
                                    e->plan->disk_mib << 20,
                                    fault_ms(e),
                                    e->until_ms - clock_steady_ms(),
                                    LINK_CLOSED};
    if (!file_make_dirs(dir, 0700, err) ||
        (round->staged &&
         !(sandbox_open(&e->sandbox, dir, e->node->program, round->traits & USES_TRAINER, err) &&
           await_stage(e, err))) ||
        (round->real && !await_calm(e, REST_SAMPLES, err)))
        return false;
    return !has_job(round) || (poller_start_drill(e->node, number, err) &&
                               poller_poll(e->node, err) && await_samples(e, 1, err) &&
                               workload_start_job(&e->workload, round->traits & USES_JOB,
                                                  round->traits & USES_LINK, err));
}

static bool all_found(const struct runner *e)
{
    for (size_t i = 0; i < e->round->count; i++)
        if (!e->scores[i].found)
            return false;
    return true;
}

/* A dead node shows no other fault, so it dies last. */
static void advance_stage(struct runner *e)
{
    bool others_found = true;
    for (size_t i = 0; i < e->round->count; i++) {
        const struct drill *drill = e->round->faults[i];
        others_found &= !drill->stage || drill->traits & USES_TRAINER || e->scores[i].found;
    }
    for (size_t i = 0; i < e->round->count; i++) {
        const struct drill *drill = e->round->faults[i];
        if (drill->stage && (others_found || !(drill->traits & USES_TRAINER)))
            drill->stage(&e->sandbox.node);
    }
}

static bool inject(struct runner *e, struct error *err)
{
    const bool control = e->plan->control;
    int64_t until_ms = clock_steady_ms() + fault_ms(e);
    for (size_t i = 0; !control && i < e->round->count; i++)
        if (e->round->faults[i]->inject && !e->round->faults[i]->inject(&e->workload, err))
            return false;
    while (clock_steady_ms() < until_ms) {
        if (!control)
            advance_stage(e);
        if (!pause_and_look(e, err))
            return false;
        const int64_t enough_ms =
            clock_steady_ms() +
            LINGER_SAMPLES * (e->round->real ? e->node->interval_ms : STAGE_INTERVAL_MS);
        if (!control && all_found(e) && enough_ms < until_ms)
            until_ms = enough_ms;
    }
    return true;
}

static void add_rows(struct runner *e)
{
    for (size_t i = 0; i < e->round->count; i++) {
        json_t *row = score_row(&e->scores[i], e->round->name);
        log_line("%s: %s", text_of(row, "fault"), text_of(row, "outcome"));
        json_array_append_new(e->rows, row);
    }
}

/* With no fault, every moment of the round is scored. */
static bool run_round(struct runner *e, unsigned number, struct error *err)
{
    const struct round *round = e->round;
    const bool control = e->plan->control;
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    const struct path dir = path_join(e->scratch.text, name);
    for (size_t i = 0; i < round->count; i++)
        e->scores[i] = (struct score){round->faults[i], control};
    e->since_ms = control ? clock_wall_ms() : 0;

    bool ok = start_workload(e, dir.text, number, err);
    const int64_t job_ms = clock_wall_ms();
    ok = ok && (!has_job(round) || await_calm(e, job_samples(e), err));
    const int64_t struck_ms = clock_wall_ms();
    if (ok && !control)
        e->since_ms = struck_ms;
    ok = ok && inject(e, err);
    if (e->since_ms && round->real && !control)
        recording_note(&e->recording, SPAN_FAULT, struck_ms);
    const int64_t ended_ms = clock_wall_ms();
    if (e->node->job) {
        recording_note(&e->recording, SPAN_JOB, job_ms);
        ok = ok && poller_start_drill(e->node, 0, err);
    }
    workload_end(&e->workload);
    sandbox_close(&e->sandbox);

    e->since_ms = control ? e->since_ms : 0;
    const bool rested =
        ok && (!round->real || await_calm(e, has_job(round) ? job_samples(e) : REST_SAMPLES, err));
    if (round->real && !control)
        recording_note(&e->recording, SPAN_RECOVERY, ended_ms);
    if (ok)
        add_rows(e);
    return rested;
}

bool runner_run_plan(const struct plan *plan, struct agent_poller *node, const char *save,
                     json_t *rows, struct error *err)
{
    static struct runner e;
    e = (struct runner){plan, node, .until_ms = clock_steady_ms() + plan->most_ms, .rows = rows};
    signals_hold();
    if (!children_begin(plan->scratch, &e.scratch, err))
        return false;
    bool ok = (!plan->whole.real || poller_start_drill(node, 0, err)) &&
              (!save || recording_start(&e.recording, save, node, e.scratch.text, err));
    for (size_t i = 0; ok && i < plan->count; i++) {
        e.round = &plan->rounds[i];
        log_line("drill %zu of %zu: %s", i + 1, plan->count, e.round->name);
        ok = run_round(&e, (unsigned)i + 1, err) || FAIL_IN(err, e.round->name);
    }
    struct error later;
    ok &= recording_finish(&e.recording, ok ? err : &later);
    children_finish();
    return ok;
}
