/* One finding, and how it reads. */
#ifndef AGENT_STATE_FINDING_H
#define AGENT_STATE_FINDING_H

#include "agent/state/rule_table.h"
#include "common/text.h"
#include "proto/picket.pb.h"

enum { FINDING_DEVICE_CHARS = 96, FINDING_JOBS_CHARS = 128, FINDINGS_MAX = 48 };

enum { BEFORE_THE_BOOT = 0 }; /* as a time on the steady clock */

/* What the outputs have yet to hear. */
enum finding_change { CHANGE_NONE, CHANGE_UPDATED, CHANGE_OPENED };

/* A rule, a device and a code make one finding. Its text is printable ASCII. */
struct finding {
    uint32_t id, rule;
    uint32_t code;  /* an Xid's, or what else tells two of a rule and a device apart */
    uint32_t count; /* of events */
    uint8_t blame;  /* picket_Blame */
    uint8_t critical, silenced, pending, drill;
    int64_t start_ms, end_ms; /* on the wall clock; no end while it is open */
    int64_t last_ms;          /* when it was last seen, on the steady clock */
    uint64_t observed;        /* see ACCEPTS */
    char device[FINDING_DEVICE_CHARS], jobs[FINDING_JOBS_CHARS], remedy[112], message[480];
};

static inline bool finding_stands(const struct finding *finding)
{
    return !finding->end_ms && !finding->silenced;
}

/* 0 if it does not stand, then a job's fault or a drill's, a warning and a confirmed fault. */
enum { WEIGHT_WARNING = 2, WEIGHT_FAULT };

static inline int finding_weight(const struct finding *f)
{
    return !finding_stands(f)                               ? 0
           : f->blame == picket_Blame_BLAME_JOB || f->drill ? 1
                                                            : WEIGHT_WARNING + f->critical;
}

static inline picket_Severity finding_severity(const struct finding *finding)
{
    return finding->critical ? picket_Severity_SEVERITY_CRITICAL : picket_Severity_SEVERITY_WARNING;
}

/* "critical xid on 0000:3b:00.0: MESSAGE [blame: node; job 7]; REMEDY" */
void finding_add_line(struct text *out, const struct finding *finding);

/* An object's members, without its braces. `anomaly` has the detector's score and metrics. */
void finding_add_json(struct text *out, const struct finding *finding,
                      const picket_Finding *anomaly);

/* Everything but its window. */
picket_Finding finding_as_message(const struct finding *finding, const picket_Finding *anomaly);

#endif
