/* What a model must pass before it is published. docs/operations.md describes the checks. */
#ifndef TRAINER_MODELS_ACCEPTANCE_H
#define TRAINER_MODELS_ACCEPTANCE_H

#include "model_rt/format/file.h"
#include "trainer/store/store.h"
#include "trainer/telemetry/dataset.h"

#define ACCEPTANCE_REMEDY "the current model stays; `--force` publishes it all the same"

/* Against the group's current model, on the newest quarter of each node's samples, and on the
 * alerts that operators have labelled. `checked` is how many samples it was tried on, which is 0 if
 * no node has sent enough. */
bool model_passes(struct store *store, const char *group, const struct dataset *dataset,
                  struct blob candidate, size_t *checked, struct error *err);

#endif
