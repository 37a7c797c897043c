/* Runs the peer analysis over the store's summaries, or over a history. */
#ifndef TRAINER_PEERS_PASSES_H
#define TRAINER_PEERS_PASSES_H

#include "trainer/import/stage.h"
#include "trainer/peers/analysis.h"
#include "trainer/store/intervals.h"
#include "trainer/store/summaries.h"

/* Analyses the nodes that sample at one interval. A round is a summary's length. */
struct live_pass {
    struct summaries feed;
    struct peer_analysis analysis;
    int64_t interval_ms, next_ms;
};

/* Set the analysis's `tell` and `context` first. Its counts of jobs go on from an earlier pass.
 * After each, check the store's `sql`. */
void pass_start(struct live_pass *pass, struct store *store, int64_t interval_ms, int64_t from_ms,
                int64_t lasts_ms);
void pass_take_round(struct live_pass *pass);
void pass_finish(struct live_pass *pass);

void pass_note_left_out(const struct intervals *intervals);

/* From start to finish. */
bool pass_over_history(struct peer_analysis *analysis, struct stage *stage, int64_t lasts_ms,
                       struct error *err);

#endif
