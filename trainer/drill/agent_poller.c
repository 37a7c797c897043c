#include "trainer/drill/agent_poller.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "trainer/drill/json_member.h"
#include "trainer/util/subprocess.h"

enum { LEASE_TICKS = 10, LEAST_LEASE_MS = 30000 };

/* `argv` has room for two more. */
static bool ask(const struct witness *witness, const char **argv, struct blob *answer,
                struct fault *why)
{
    size_t count = 0;
    while (argv[count])
        count++;
    argv[count] = witness->state ? "--state" : NULL;
    argv[count + 1] = witness->state;
    if (errand_run(argv, "", answer, why) == ERRAND_DONE)
        return true;
    why->remedy = "a drill needs that agent, and the right to give it orders";
    return false;
}

bool witness_look(struct witness *witness, struct fault *why)
{
    struct blob answer;
    if (!ask(witness, (const char *[8]){witness->program, "status", "--json"}, &answer, why))
        return false;
    json_decref(witness->status);
    witness->status = json_loads((char *)answer.bytes, 0, NULL);
    free(answer.bytes);
    double interval;
    json_int_t ticks;
    int marked;
    if (json_unpack(witness->status, "{sF sI sb}", "interval", &interval, "ticks", &ticks, "drill",
                    &marked) != 0)
        return FAIL(why, "upgrade it", "%.300s knows nothing of drills", witness->program);
    witness->interval_ms = llround(interval * 1e3);
    witness->ticks = ticks;
    return !witness->renew_ms || clock_steady_ms() < witness->renew_ms ||
           witness_mark(witness, witness->job, why);
}

static bool order(const struct witness *witness, int64_t ms, struct fault *why)
{
    char time[32], job[16];
    snprintf(time, sizeof time, "%lldms", (long long)ms);
    snprintf(job, sizeof job, "%u", witness->job);
    return ask(witness, (const char *[10]){witness->program, "drill", "--for", time, "--job", job},
               NULL, why);
}

bool witness_mark(struct witness *witness, unsigned job, struct fault *why)
{
    const int64_t lease_ms = LEAST_LEASE_MS + LEASE_TICKS * witness->interval_ms;
    witness->job = job;
    witness->renew_ms = clock_steady_ms() + lease_ms / 3;
    return order(witness, lease_ms, why);
}

void witness_release(struct witness *witness)
{
    struct fault ignored;
    witness->job = 0;
    if (witness->renew_ms)
        order(witness, 0, &ignored);
    json_decref(witness->status);
    *witness = (struct witness){witness->program, witness->state};
}

json_t *witness_findings(const struct witness *witness)
{
    return json_object_get(witness->status, "findings");
}

bool witness_is_warm(const struct witness *witness)
{
    return json_is_number(json_object_get(witness->status, "threshold"));
}

bool witness_is_calm(const struct witness *witness)
{
    double score, threshold;
    for (size_t i = 0; i < json_array_size(witness_findings(witness)); i++)
        if (strcmp(text_of(json_array_get(witness_findings(witness), i), "kind"), "anomaly") == 0)
            return false;
    return json_unpack(witness->status, "{sF sF}", "score", &score, "threshold", &threshold) == 0 &&
           score < threshold;
}

static bool is_listed(const char *list, const char *id, size_t length)
{
    for (; *(list += strspn(list, ", ")); list += strcspn(list, ", "))
        if (strcspn(list, ", ") == length && strncmp(list, id, length) == 0)
            return true;
    return false;
}

bool witness_sees_no_job(const struct witness *witness, const char *own, struct fault *why)
{
    const json_t *sources = json_object_get(witness->status, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        if (!strcmp(text_of(source, "name"), "jobs") &&
            !strcmp(text_of(source, "state"), "failing"))
            return FAIL(why, "mend its source `jobs`",
                        "the agent cannot tell whether a job runs: %s", text_of(source, "reason"));
    }
    for (const char *id = text_of(witness->status, "job"); *id; id += *id == ',') {
        const size_t length = strcspn(id, ",");
        if (!is_listed(own, id, length))
            return FAIL(why, "drain the node first, or name the job in --own-jobs if it is yours",
                        "job %.*s runs on this node", (int)length, id);
        id += length;
    }
    return true;
}
