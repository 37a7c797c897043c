#include "trainer/drill/runner.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/signals.h"
#include "model_rt/detect/segment.h"
#include "trainer/drill/children.h"
#include "trainer/drill/json_member.h"
#include "trainer/drill/recording.h"
#include "trainer/drill/sandbox.h"
#include "trainer/drill/score.h"

/* In the samples of the agent that is watched. */
enum {
    FAULT_SAMPLES = 60,
    LINGER_SAMPLES = 10, /* after a fault is caught, for its explanation to settle */
    REST_SAMPLES = 10,
    /* A job is judged against its own first samples, and so is the idle time after it. */
    JOB_SAMPLES = MRT_SETTLE_SAMPLES + MRT_OWN_SAMPLES + 5,
    PATIENCE_SAMPLES = 600,
    STAGE_SAMPLES = 25, /* until the slow sources have been read twice */
};

#define STAGED_FAULT_MS (10 * SECOND_MS)
#define SILENCE_MS (20 * SECOND_MS) /* more, for a trainer to give a node up */
#define LEAST_PAUSE_MS 100

struct exercise {
    const struct plan *plan;
    struct witness *node;
    struct path scratch;
    struct recording recording;
    int64_t until_ms;
    json_t *rows;

    const struct round *round;
    struct scene scene;
    struct theatre theatre;
    struct score scores[DRILL_COUNT];
    int64_t since_ms; /* findings from then on are scored; 0 while none are */
};

/* The node is looked at about every other tick, since each look starts a process. */
static bool pause_and_look(struct exercise *e, struct fault *why)
{
    const struct round *round = e->round;
    const bool staging = e->theatre.witness.program != NULL;
    const int64_t pause_ms = staging ? 0 : 2 * e->node->interval_ms;
    if (signals_wait(1000000 * (pause_ms < LEAST_PAUSE_MS ? LEAST_PAUSE_MS
                                : pause_ms > SECOND_MS    ? SECOND_MS
                                                          : pause_ms)))
        return FAIL(why, "all is cleaned up", "a signal stopped the drill");
    if (clock_steady_ms() > e->until_ms)
        return FAIL(why, "give a longer --max-time, or name fewer drills", "the time is up");
    if (e->node->renew_ms &&
        !(witness_look(e->node, why) && witness_sees_no_job(e->node, e->plan->own_jobs, why)))
        return false;
    if (!scene_goes_on(&e->scene, why) || (staging && !theatre_step(&e->theatre, why)))
        return false;
    for (size_t i = 0; e->since_ms && i < round->count; i++)
        score_findings(&e->scores[i],
                       round->faults[i]->stage ? e->theatre.findings : witness_findings(e->node),
                       e->since_ms);
    return true;
}

static bool await_samples(struct exercise *e, int64_t samples, struct fault *why)
{
    for (const int64_t until = e->node->ticks + samples; e->node->ticks < until;)
        if (!pause_and_look(e, why))
            return false;
    return true;
}

static bool await_calm(struct exercise *e, int64_t samples, struct fault *why)
{
    if (!await_samples(e, samples, why))
        return false;
    const int64_t until_ms = clock_steady_ms() + MINUTE_MS;
    for (const int64_t until = e->node->ticks + PATIENCE_SAMPLES; !witness_is_calm(e->node);) {
        if (e->node->ticks > until && clock_steady_ms() > until_ms)
            return FAIL(why, "see `picket-agent status`, and stop what else runs there",
                        "the node has not become calm in %d samples", PATIENCE_SAMPLES);
        if (!pause_and_look(e, why))
            return false;
    }
    return true;
}

static bool await_stage(struct exercise *e, struct fault *why)
{
    bool needs_detector = false;
    for (size_t i = 0; i < e->round->count; i++)
        needs_detector |=
            e->round->faults[i]->stage && !strcmp(e->round->faults[i]->kind, "anomaly");
    while (e->theatre.witness.ticks < STAGE_SAMPLES || !e->theatre.heard ||
           (needs_detector && !witness_is_calm(&e->theatre.witness)))
        if (!pause_and_look(e, why))
            return false;
    return true;
}

static bool has_job(const struct round *round)
{
    return round->traits & (USES_JOB | USES_LINK);
}

static int64_t fault_ms(const struct exercise *e)
{
    const int64_t real_ms = e->round->real ? FAULT_SAMPLES * e->node->interval_ms : 0;
    const int64_t staged_ms = !e->round->staged                 ? 0
                              : e->round->traits & USES_TRAINER ? STAGED_FAULT_MS + SILENCE_MS
                                                                : STAGED_FAULT_MS;
    return e->plan->fault_ms ? e->plan->fault_ms : real_ms > staged_ms ? real_ms : staged_ms;
}

/* The agent hears of the job first, or it would take the job's start for a fault. */
static bool set_scene(struct exercise *e, const char *dir, unsigned number, struct fault *why)
{
    const struct round *round = e->round;
    int64_t sharers = 0;
    for (size_t i = 0; i < round->count; i++)
        sharers += (round->faults[i]->traits & USES_MEMORY) != 0;
    e->scene = (struct scene){dir,
                              (e->plan->memory_mib << 20) / (sharers ? sharers : 1),
                              e->plan->disk_mib << 20,
                              fault_ms(e),
                              e->until_ms - clock_steady_ms(),
                              LINK_CLOSED};
    if (!file_make_dirs(dir, 0700, why) ||
        (round->staged &&
         !(theatre_open(&e->theatre, dir, e->node->program, round->traits & USES_TRAINER, why) &&
           await_stage(e, why))) ||
        (round->real && !await_calm(e, REST_SAMPLES, why)))
        return false;
    return !has_job(round) ||
           (witness_mark(e->node, number, why) && witness_look(e->node, why) &&
            await_samples(e, 1, why) &&
            scene_start_job(&e->scene, round->traits & USES_JOB, round->traits & USES_LINK, why));
}

static bool all_found(const struct exercise *e)
{
    for (size_t i = 0; i < e->round->count; i++)
        if (!e->scores[i].found)
            return false;
    return true;
}

/* A dead node shows no other fault, so it dies last. */
static void advance_stage(struct exercise *e)
{
    bool others_found = true;
    for (size_t i = 0; i < e->round->count; i++) {
        const struct drill *drill = e->round->faults[i];
        others_found &= !drill->stage || drill->traits & USES_TRAINER || e->scores[i].found;
    }
    for (size_t i = 0; i < e->round->count; i++) {
        const struct drill *drill = e->round->faults[i];
        if (drill->stage && (others_found || !(drill->traits & USES_TRAINER)))
            drill->stage(&e->theatre.node);
    }
}

static bool strike(struct exercise *e, struct fault *why)
{
    const bool control = e->plan->control;
    int64_t until_ms = clock_steady_ms() + fault_ms(e);
    for (size_t i = 0; !control && i < e->round->count; i++)
        if (e->round->faults[i]->inject && !e->round->faults[i]->inject(&e->scene, why))
            return false;
    while (clock_steady_ms() < until_ms) {
        if (!control)
            advance_stage(e);
        if (!pause_and_look(e, why))
            return false;
        const int64_t enough_ms =
            clock_steady_ms() +
            LINGER_SAMPLES * (e->round->real ? e->node->interval_ms : STAGE_INTERVAL_MS);
        if (!control && all_found(e) && enough_ms < until_ms)
            until_ms = enough_ms;
    }
    return true;
}

static void add_rows(struct exercise *e)
{
    for (size_t i = 0; i < e->round->count; i++) {
        json_t *row = score_row(&e->scores[i], e->round->name);
        log_line("%s: %s", text_of(row, "fault"), text_of(row, "outcome"));
        json_array_append_new(e->rows, row);
    }
}

/* With no fault, every moment of the round is scored. */
static bool run_round(struct exercise *e, unsigned number, struct fault *why)
{
    const struct round *round = e->round;
    const bool control = e->plan->control;
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    const struct path dir = path_join(e->scratch.text, name);
    for (size_t i = 0; i < round->count; i++)
        e->scores[i] = (struct score){round->faults[i], control};
    e->since_ms = control ? clock_wall_ms() : 0;

    bool ok = set_scene(e, dir.text, number, why);
    const int64_t job_ms = clock_wall_ms();
    ok = ok && (!has_job(round) || await_calm(e, JOB_SAMPLES, why));
    const int64_t struck_ms = clock_wall_ms();
    if (ok && !control)
        e->since_ms = struck_ms;
    ok = ok && strike(e, why);
    if (e->since_ms && round->real && !control)
        recording_note(&e->recording, SPAN_FAULT, struck_ms);
    const int64_t ended_ms = clock_wall_ms();
    if (e->node->job) {
        recording_note(&e->recording, SPAN_JOB, job_ms);
        ok = ok && witness_mark(e->node, 0, why);
    }
    scene_end(&e->scene);
    theatre_close(&e->theatre);

    e->since_ms = control ? e->since_ms : 0;
    const bool rested =
        ok && (!round->real || await_calm(e, has_job(round) ? JOB_SAMPLES : REST_SAMPLES, why));
    if (round->real && !control)
        recording_note(&e->recording, SPAN_RECOVERY, ended_ms);
    if (ok)
        add_rows(e);
    return rested;
}

bool exercise_run(const struct plan *plan, struct witness *node, const char *save, json_t *rows,
                  struct fault *why)
{
    static struct exercise e;
    e = (struct exercise){plan, node, .until_ms = clock_steady_ms() + plan->most_ms, .rows = rows};
    signals_hold();
    if (!children_begin(plan->scratch, &e.scratch, why))
        return false;
    bool ok = (!plan->whole.real || witness_mark(node, 0, why)) &&
              (!save || recording_start(&e.recording, save, node, e.scratch.text, why));
    for (size_t i = 0; ok && i < plan->count; i++) {
        e.round = &plan->rounds[i];
        log_line("drill %zu of %zu: %s", i + 1, plan->count, e.round->name);
        ok = run_round(&e, (unsigned)i + 1, why) || FAIL_IN(why, e.round->name);
    }
    struct fault later;
    ok &= recording_finish(&e.recording, ok ? why : &later);
    children_finish();
    return ok;
}
