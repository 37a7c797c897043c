/* The thread that talks to the trainer: it delivers reports and brings back models. Name lookup,
 * the network and checking a model all happen there, so none of them can hold up a tick. */
#ifndef AGENT_UPLINK_UPLINK_H
#define AGENT_UPLINK_UPLINK_H

#include "agent/scoring/scorer.h"
#include "agent/uplink/spool.h"
#include "common/text.h"
#include "proto/wire.h"

struct uplink_settings {
    struct endpoint trainer;
    const char *token;
    uint8_t trainer_keys[2][WIRE_KEY_BYTES], model_key[WIRE_KEY_BYTES];
    const char *node, *group, *state_dir;
    int64_t interval_ms;
    bool takes_models; /* false if the operator gave a model */
};

/* The model that the last run accepted, checked anew; null if there is none. */
struct scorer *uplink_saved_model(const struct uplink_settings *settings);

/* Keeps `settings`. `model` is the ID of the one in use. Needs status_publish(). */
bool uplink_start(const struct uplink_settings *settings, uint64_t model, struct error *err);

/* For persist_share. */
void uplink_share_memory(struct slice text);

/* The rest are for the tick, and never block. */

/* Only what the report carries need be set. */
void uplink_send(enum spool_class class, const picket_Report *report);

/* Draws whether to send a training window, at the share that the trainer asked for, times `odds`.
 */
bool uplink_wants_training(double odds);

/* A new model that is ready to use, or null. */
struct scorer *uplink_new_model(void);

/* Hands over the model that it replaced, to be freed off the tick. */
void uplink_retire(struct scorer *scorer);

#endif
