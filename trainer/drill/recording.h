/* What the node did during its drills, as DIR/history/NODE.csv, DIR/labels/NODE.csv and
 * DIR/jobs.txt, for `picket replay` and `picket eval`. */
#ifndef TRAINER_DRILL_RECORDING_H
#define TRAINER_DRILL_RECORDING_H

#include "trainer/drill/agent_poller.h"

enum span_kind { SPAN_FAULT, SPAN_RECOVERY, SPAN_JOB };

/* Starts zeroed, and does nothing unless it is started. */
struct recording {
    const char *dir;
    char node[256];
    struct path log;
    pid_t recorder;
    struct span {
        enum span_kind kind;
        int64_t start_ms, end_ms;
    } * spans;
    size_t count;
};

/* Refuses a folder that has a recording in it. */
bool recording_check(const char *dir, struct error *err);

bool recording_start(struct recording *recording, const char *dir,
                     const struct agent_poller *poller, const char *scratch, struct error *err);

/* From then until now, on the wall clock. */
void recording_note(struct recording *recording, enum span_kind kind, int64_t start_ms);

bool recording_finish(struct recording *recording, struct error *err);

#endif
