#include "trainer/drill/sandbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "trainer/drill/children.h"
#include "trainer/util/subprocess.h"

#define SELF "/proc/self/exe"
#define ANY_PORT "127.0.0.1:0"

enum { START_MS = 60000 };

static bool start_trainer(struct theatre *theatre, struct fault *why)
{
    const char *dir = theatre->trainer_dir.text;
    const char *const init[] = {SELF, "init", dir, "--listen", ANY_PORT, NULL};
    const char *const serve[] = {SELF, "serve", dir, "--console", ANY_PORT, "--auto-train=false",
                                 NULL};
    return errand_run(init, "", NULL, why) == ERRAND_DONE &&
           (theatre->trainer = child_run(serve, theatre->log.text, why)) > 0;
}

/* With no GPU tool to fall back on, it cannot take this machine's GPUs for the fake's. */
static bool start_agent(struct theatre *theatre, struct fault *why)
{
    char interval[16];
    snprintf(interval, sizeof interval, "%dms", STAGE_INTERVAL_MS);
    const char *root = theatre->node.root.text;
    const struct path helper = path_join(root, FAKE_HELPER),
                      config = path_join(theatre->trainer_dir.text, "agent.conf");
    /* clang-format off */
    const char *const argv[] = {
        theatre->witness.program, "run", "--config", theatre->trainer ? config.text : "/dev/null",
        "--name", FAKE_NAME, "--root", root, "--state", theatre->state.text, "--interval", interval,
        "--user", "0", "--patience", "1m", "--gpu-helper", helper.text, "--nvidia-smi", "/dev/null",
        NULL};
    /* clang-format on */
    return (theatre->agent = child_run(argv, theatre->log.text, why)) > 0;
}

static bool all_live(const struct theatre *theatre, struct fault *why)
{
    return child_lives(theatre->agent, "the fake node's agent", theatre->log.text, why) &&
           child_lives(theatre->trainer, "the fake node's trainer", theatre->log.text, why);
}

bool theatre_open(struct theatre *theatre, const char *dir, const char *agent, bool with_trainer,
                  struct fault *why)
{
    theatre->state = path_join(dir, "state");
    theatre->trainer_dir = path_join(dir, "trainer");
    theatre->log = path_join(dir, "stage.log");
    theatre->witness = (struct witness){agent, theatre->state.text};
    theatre->heard = !with_trainer;
    if (!fake_node_make(&theatre->node, path_join(dir, "root").text, why) ||
        (with_trainer && !start_trainer(theatre, why)) || !start_agent(theatre, why))
        return false;
    const int64_t until_ms = clock_steady_ms() + START_MS;
    while (!witness_look(&theatre->witness, why) || !theatre->witness.ticks) {
        if (!all_live(theatre, why))
            return false;
        if (clock_steady_ms() > until_ms)
            return FAIL(why, "try again on a calmer node", "the fake node's agent does not start");
        usleep(STAGE_INTERVAL_MS * 1000);
    }
    return witness_mark(&theatre->witness, 0, why);
}

static bool ask_trainer(const struct theatre *theatre, const char *what, json_t *objects,
                        struct fault *why)
{
    struct blob answer;
    const char *const argv[] = {SELF, what, theatre->trainer_dir.text, "--json", NULL};
    if (errand_run(argv, "", &answer, why) != ERRAND_DONE)
        return false;
    for (char *rest = (char *)answer.bytes, *line; (line = strsep(&rest, "\n"));)
        json_array_append_new(objects, json_loads(line, 0, NULL));
    free(answer.bytes);
    return true;
}

bool theatre_step(struct theatre *theatre, struct fault *why)
{
    if (theatre->node.dead)
        child_kill(&theatre->agent);
    if (!fake_node_step(&theatre->node, why) || !all_live(theatre, why) ||
        (theatre->agent && !witness_look(&theatre->witness, why)))
        return false;
    json_decref(theatre->findings);
    theatre->findings = json_copy(witness_findings(&theatre->witness));
    if (theatre->heard)
        return !theatre->node.dead || ask_trainer(theatre, "alerts", theatre->findings, why);
    json_t *nodes = json_array();
    const bool ok = ask_trainer(theatre, "nodes", nodes, why);
    theatre->heard = json_array_size(nodes) != 0;
    json_decref(nodes);
    return ok;
}

void theatre_close(struct theatre *theatre)
{
    child_kill(&theatre->agent);
    child_kill(&theatre->trainer);
    theatre->witness.renew_ms = 0;
    witness_release(&theatre->witness);
    json_decref(theatre->findings);
    *theatre = (struct theatre){0};
}
