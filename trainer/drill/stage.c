#include "trainer/drill/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/host/clock.h"
#include "trainer/chores/errand.h"
#include "trainer/drill/children.h"

#define SELF "/proc/self/exe"
#define ANY_PORT "127.0.0.1:0"

enum { START_MS = 60000 };

static bool start_trainer(struct stage *stage, struct fault *why)
{
    const char *dir = stage->trainer_dir.text;
    const char *const init[] = {SELF, "init", dir, "--listen", ANY_PORT, NULL};
    const char *const serve[] = {SELF, "serve", dir, "--console", ANY_PORT, "--auto-train=false",
                                 NULL};
    return errand_run(init, "", NULL, why) == ERRAND_DONE &&
           (stage->trainer = child_run(serve, stage->log.text, why)) > 0;
}

/* With no GPU tool to fall back on, it cannot take this machine's GPUs for the fake's. */
static bool start_agent(struct stage *stage, struct fault *why)
{
    char interval[16];
    snprintf(interval, sizeof interval, "%dms", STAGE_INTERVAL_MS);
    const char *root = stage->node.root.text;
    const struct path helper = path_join(root, FAKE_HELPER),
                      config = path_join(stage->trainer_dir.text, "agent.conf");
    /* clang-format off */
    const char *const argv[] = {
        stage->witness.program, "run", "--config", stage->trainer ? config.text : "/dev/null",
        "--name", FAKE_NAME, "--root", root, "--state", stage->state.text, "--interval", interval,
        "--user", "0", "--patience", "1m", "--gpu-helper", helper.text, "--nvidia-smi", "/dev/null",
        NULL};
    /* clang-format on */
    return (stage->agent = child_run(argv, stage->log.text, why)) > 0;
}

static bool all_live(const struct stage *stage, struct fault *why)
{
    return child_lives(stage->agent, "the fake node's agent", stage->log.text, why) &&
           child_lives(stage->trainer, "the fake node's trainer", stage->log.text, why);
}

bool stage_open(struct stage *stage, const char *dir, const char *agent, bool with_trainer,
                struct fault *why)
{
    stage->state = path_join(dir, "state");
    stage->trainer_dir = path_join(dir, "trainer");
    stage->log = path_join(dir, "stage.log");
    stage->witness = (struct witness){agent, stage->state.text};
    stage->heard = !with_trainer;
    if (!fake_node_make(&stage->node, path_join(dir, "root").text, why) ||
        (with_trainer && !start_trainer(stage, why)) || !start_agent(stage, why))
        return false;
    const int64_t until_ms = clock_steady_ms() + START_MS;
    while (!witness_look(&stage->witness, why) || !stage->witness.ticks) {
        if (!all_live(stage, why))
            return false;
        if (clock_steady_ms() > until_ms)
            return FAIL(why, "try again on a calmer node", "the fake node's agent does not start");
        usleep(STAGE_INTERVAL_MS * 1000);
    }
    return witness_mark(&stage->witness, 0, why);
}

static bool ask_trainer(const struct stage *stage, const char *what, json_t *objects,
                        struct fault *why)
{
    struct blob answer;
    const char *const argv[] = {SELF, what, stage->trainer_dir.text, "--json", NULL};
    if (errand_run(argv, "", &answer, why) != ERRAND_DONE)
        return false;
    for (char *rest = (char *)answer.bytes, *line; (line = strsep(&rest, "\n"));)
        json_array_append_new(objects, json_loads(line, 0, NULL));
    free(answer.bytes);
    return true;
}

bool stage_step(struct stage *stage, struct fault *why)
{
    if (stage->node.dead)
        child_stop(&stage->agent);
    if (!fake_node_step(&stage->node, why) || !all_live(stage, why) ||
        (stage->agent && !witness_look(&stage->witness, why)))
        return false;
    json_decref(stage->findings);
    stage->findings = json_copy(witness_findings(&stage->witness));
    if (stage->heard)
        return !stage->node.dead || ask_trainer(stage, "alerts", stage->findings, why);
    json_t *nodes = json_array();
    const bool ok = ask_trainer(stage, "nodes", nodes, why);
    stage->heard = json_array_size(nodes) != 0;
    json_decref(nodes);
    return ok;
}

void stage_close(struct stage *stage)
{
    child_stop(&stage->agent);
    child_stop(&stage->trainer);
    stage->witness.renew_ms = 0;
    witness_release(&stage->witness);
    json_decref(stage->findings);
    *stage = (struct stage){0};
}
