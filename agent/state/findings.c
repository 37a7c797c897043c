#include "agent/state/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/state/job_table.h"
#include "agent/state/persist.h"
#include "agent/state/watermarks.h"
#include "agent/status/status.h"
#include "common/clock.h"
#include "common/log.h"

#define NODE_WARNING_MS HOUR_MS
#define JOB_EVENT_MS (10 * MINUTE_MS)

static int64_t tick_ms;     /* 0 until the start */
static uint32_t last_given; /* of the IDs, by this agent */

/* clang-format off */
#define EACH_FINDING(f, status) \
    for (struct finding *(f) = (status)->findings; \
         (f) < (status)->findings + (status)->finding_count; (f)++)
/* clang-format on */

void findings_start(int64_t interval_ms)
{
    tick_ms = interval_ms;
}

bool findings_started(void)
{
    return tick_ms != 0;
}

static bool matches(const struct finding *f, enum rule rule, const char *device, uint32_t code)
{
    char plain[FINDING_DEVICE_CHARS];
    if (f->end_ms || f->rule != rule || (code != ANY_CODE && f->code != code))
        return false;
    text_copy_plainly(plain, sizeof plain, device);
    return !device || strcmp(f->device, plain) == 0;
}

static int64_t life_ms(const struct finding *f)
{
    return (f->blame == picket_Blame_BLAME_JOB ? JOB_EVENT_MS : NODE_WARNING_MS) + 3 * tick_ms;
}

static void tell(struct finding *f, enum finding_change pending, const char *verb)
{
    char line[1000];
    struct text out = TEXT_IN(line);
    f->pending = f->pending > pending ? f->pending : (uint8_t)pending;
    finding_add_line(&out, f);
    if (verb)
        log_line("finding %u %s%s: %s", f->id, verb, f->silenced ? ", and is silenced" : "", line);
}

static void close_one(struct finding *f, const char *because)
{
    f->end_ms = clock_wall_ms();
    tell(f, CHANGE_UPDATED, NULL);
    log_line("finding %u closed: %s", f->id, because);
    persist_touch();
}

/* When the list is full, a graver finding takes the place of the slightest. The trainer hears of
 * that one's end first, so the last few places are kept for such changes. */
static struct finding *find_room(struct status *status, const struct finding *wanted)
{
    enum { SPARE = 4 };
    struct finding *slightest = NULL;
    size_t open = 0;
    EACH_FINDING (f, status) {
        open += !f->end_ms;
        if (!f->end_ms && finding_weight(f) < finding_weight(slightest ? slightest : wanted))
            slightest = f;
    }
    if (open >= FINDINGS_MAX - SPARE && slightest)
        close_one(slightest, "its place is needed for a graver one");
    if (status->finding_count < FINDINGS_MAX && (open < FINDINGS_MAX - SPARE || slightest))
        return &status->findings[status->finding_count++];
    status->findings_left_out += !slightest;
    return slightest;
}

/* A drill's finding that is seen again after the drill was a real one. */
static void renew(struct finding *f, const struct finding *seen, bool echo, bool more_jobs)
{
    const bool event = rules[f->rule].traits & EVENT,
               graver = finding_weight(seen) > finding_weight(f) || f->drill > seen->drill ||
                        (f->drill && seen->critical > f->critical);
    const bool noteworthy = graver || more_jobs;
    f->drill &= seen->drill;
    if ((event && !echo) || noteworthy || f->observed != seen->observed)
        persist_touch();
    f->count += event && !echo && f->count < UINT32_MAX;
    f->last_ms = seen->last_ms;
    f->observed = seen->observed;
    if (graver || !event) {
        f->critical |= seen->critical;
        f->blame = seen->blame;
        memcpy(f->message, seen->message, sizeof f->message);
        memcpy(f->remedy, seen->remedy, sizeof f->remedy);
    }
    if (noteworthy)
        tell(f, CHANGE_UPDATED, graver ? "got worse" : NULL);
}

static struct finding draft(const struct evidence *e, const char *message)
{
    const bool critical = e->weight ? e->weight == AS_CRITICAL : rules[e->rule].traits & CRITICAL;
    struct finding f = {
        .rule = e->rule,
        .code = e->code,
        .count = 1,
        .blame = e->rule == RULE_anomaly || e->weight == AS_UNPLACED ? picket_Blame_BLAME_UNKNOWN
                 : e->weight == AS_JOBS_FAULT                        ? picket_Blame_BLAME_JOB
                                                                     : picket_Blame_BLAME_NODE,
        .critical = critical,
        .start_ms = (e->time_ms ? e->time_ms : clock_wall_ms()) - e->age_ms,
        .last_ms = (clock_steady_ms() - e->age_ms) | 1, /* never BEFORE_THE_BOOT */
        .observed = e->observed,
    };
    text_copy_plainly(f.device, sizeof f.device, e->device);
    text_copy_plainly(f.remedy, sizeof f.remedy, e->remedy ? e->remedy : rules[e->rule].remedy);
    text_copy_plainly(f.message, sizeof f.message, message);
    f.silenced = rule_is_silenced(e->rule, f.device);
    return f;
}

/* A state names the jobs that ran as it began. An event names those of each time. */
static bool name_jobs(struct finding *f, const struct evidence *e)
{
    return e->age_ms < 10 * SECOND_MS &&
           job_table_name_jobs(f->jobs, sizeof f->jobs,
                               (rules[e->rule].traits & SLOW ? 11 : 4) * tick_ms);
}

void findings_raise(const struct evidence *evidence, const char *format, ...)
{
    char message[sizeof(struct finding){0}.message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    struct finding seen = draft(evidence, message), *f = NULL;
    if (!tick_ms || (!seen.critical && evidence->age_ms > life_ms(&seen)))
        return;

    struct status *status = status_lock();
    EACH_FINDING (open, status)
        if (matches(open, evidence->rule, seen.device, seen.code))
            f = open;
    seen.drill = seen.last_ms < status->drill_until_ms && (!f || f->drill);
    if (f) {
        renew(f, &seen, evidence->echo, rules[f->rule].traits & EVENT && name_jobs(f, evidence));
    } else if ((f = find_room(status, &seen))) {
        *f = seen;
        f->id = last_given = ++status->last_finding;
        if (!name_jobs(f, evidence))
            text_copy_plainly(f->jobs, sizeof f->jobs, evidence->job);
        tell(f, CHANGE_OPENED, "opened");
        persist_touch();
    }
    status_unlock();
}

void findings_close(enum rule rule, const char *device, uint32_t code, const char *because)
{
    struct status *status = status_lock();
    EACH_FINDING (f, status)
        if (matches(f, rule, device, code))
            close_one(f, because);
    status_unlock();
}

size_t findings_count(enum rule rule, const char *device, uint32_t code)
{
    size_t count = 0;
    struct status *status = status_lock();
    EACH_FINDING (f, status)
        count += matches(f, rule, device, code);
    status_unlock();
    return count;
}

size_t findings_clear(uint32_t id)
{
    size_t count = 0;
    struct status *status = status_lock();
    EACH_FINDING (f, status) {
        if (f->end_ms || (id && f->id != id))
            continue;
        if (rules[f->rule].traits & ACCEPTS)
            watermarks_set(rules[f->rule].name, f->code, f->device, f->observed);
        close_one(f, "the operator cleared it");
        count++;
    }
    status_unlock();
    return count;
}

void findings_drill(int64_t until_ms, uint32_t job)
{
    struct status *status = status_lock();
    status->drill_until_ms = until_ms;
    status->drill_job = job;
    status_unlock();
}

void findings_expire(void)
{
    const int64_t now_ms = clock_steady_ms();
    struct status *status = status_lock();
    EACH_FINDING (f, status) {
        const bool drilled = f->drill && now_ms >= status->drill_until_ms;
        if (f->end_ms)
            continue;
        if (drilled && f->critical) {
            f->drill = false;
            tell(f, CHANGE_UPDATED, "outlasts the drill");
            persist_touch();
        } else if (drilled) {
            close_one(f, "the drill is over");
        } else if (!f->critical && f->rule != RULE_anomaly && now_ms - f->last_ms > life_ms(f)) {
            close_one(f, "it has not come again");
        }
    }
    status_unlock();
}

void findings_retell(enum rule rule)
{
    struct status *status = status_lock();
    EACH_FINDING (f, status)
        if (matches(f, rule, NULL, ANY_CODE))
            tell(f, CHANGE_UPDATED, NULL);
    status_unlock();
}

bool findings_take_pending(struct finding *finding)
{
    struct status *status = status_lock();
    struct finding *f = status->findings, *const end = f + status->finding_count;
    while (f < end && !f->pending)
        f++;
    if (f < end) {
        *finding = *f;
        f->pending = CHANGE_NONE;
        if (f->end_ms)
            memmove(f, f + 1, (size_t)(status->findings + --status->finding_count - f) * sizeof *f);
    }
    status_unlock();
    return f < end;
}

void findings_restore(struct finding finding)
{
    const int64_t now_ms = clock_steady_ms();
    finding.silenced = rule_is_silenced(finding.rule, finding.device);
    finding.last_ms = finding.last_ms < now_ms ? finding.last_ms : now_ms;
    struct status *status = status_lock();
    bool known = false;
    EACH_FINDING (f, status)
        known |= matches(f, finding.rule, finding.device, finding.code);
    const bool id_taken = finding.id <= last_given;
    if (id_taken)
        finding.id = last_given = status->last_finding + 1;
    if (finding.id > status->last_finding)
        status->last_finding = finding.id;
    if (!known && status->finding_count < FINDINGS_MAX) {
        tell(&finding, CHANGE_UPDATED, tick_ms ? "is still open" : NULL);
        status->findings[status->finding_count++] = finding;
    }
    status_unlock();
}

void findings_close_rebooted(const char *device)
{
    struct status *status = status_lock();
    EACH_FINDING (f, status)
        if (f->last_ms == BEFORE_THE_BOOT && matches(f, f->rule, device, ANY_CODE) &&
            (f->rule == RULE_xid || f->rule == RULE_gpu_lost || f->rule == RULE_gpu_frozen))
            close_one(f, "the node has rebooted, and the GPU answers");
    status_unlock();
}
