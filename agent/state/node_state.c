#include "agent/state/node_state.h"

void node_state_init(struct node_state *state)
{
    job_table_init(&state->jobs);
    watermarks_init(&state->watermarks, &state->unsaved);
    tracing_init(&state->tracing);
    grace_init(&state->grace);
    drill_init(&state->drill);
    struct findings *findings = &state->findings;
    pthread_mutex_init(&findings->lock, NULL);
    findings->jobs = &state->jobs;
    findings->watermarks = &state->watermarks;
    findings->drill = &state->drill;
    findings->unsaved = &state->unsaved;
}

void node_state_free(struct node_state *state)
{
    job_table_free(&state->jobs);
    grace_free(&state->grace);
    watermarks_free(&state->watermarks);
}
