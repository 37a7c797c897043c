#include "trainer/models/retrain.h"

#include <stdlib.h>

#include "common/log.h"
#include "trainer/models/acceptance.h"
#include "trainer/store/patterns.h"
#include "trainer/store/samples.h"

/* Scales and channels are a first training's, and an update keeps them. So once the samples have
 * doubled since, or the metrics have changed, it is time to start again. It keeps the patterns
 * too, so it cannot follow an operator's. A model of version 1 has no limits, and nothing
 * predicted. */
static bool is_worth_updating(const struct mrt_model *model, const struct dataset *dataset)
{
    size_t bytes;
    char *names = name_set_to_run(&dataset->metrics, &bytes);
    const bool same = bytes == model->names_bytes && memcmp(names, model->names, bytes) == 0;
    free(names);
    return same && model->limits && !dataset_has_pins(dataset) &&
           dataset->interval_ms == model->interval_ms &&
           dataset_samples(dataset) < 2 * model->samples;
}

/* A model that training has just made is not published on trust. */
static bool is_proven(struct blob bytes, size_t checked, struct error *err)
{
    struct mrt_file file;
    return mrt_file_read(&file, bytes.bytes, bytes.size, err) &&
           ((file.model.calibrated && checked) ||
            FAIL(err, ACCEPTANCE_REMEDY,
                 "the model could not be %s: no node has sent enough samples",
                 file.model.calibrated ? "checked" : "calibrated"));
}

bool retrain(struct store *stores, size_t count, struct training training, struct retraining how,
             struct blob *file, struct error *err)
{
    const char *group = how.publication.group;
    struct dataset dataset = {0};
    struct mrt_file current;
    struct training_notes notes = {0};
    bool trained;
    training.notes = &notes;
    *file = (struct blob){0};
    if (training.base) {
        name_set_add_run(&dataset.metrics, training.base->model.names,
                         training.base->model.names_bytes);
        dataset.interval_ms = training.base->model.interval_ms;
    }
    const struct blob bytes = store_current_file(stores, group, &trained);
    bool ok = stores_to_dataset(stores, count, group, &dataset, err);
    if (ok && !training.base)
        dataset_drop_unread(&dataset);
    if (ok && trained && !how.afresh && !training.base &&
        mrt_file_read(&current, bytes.bytes, bytes.size, &(struct error){0}) &&
        is_worth_updating(&current.model, &dataset))
        training.base = &current;
    ok = ok && train_model(&dataset, &training, file, err) &&
         (how.force ||
          (model_passes(stores, group, &dataset, *file, &how.publication.checked, err) &&
           is_proven(*file, how.publication.checked, err)));
    free(bytes.bytes);
    how.publication.origin = "trained";
    for (size_t i = 0; ok && i < count; i++)
        ok = store_publish(&stores[i], *file, how.publication, err) &&
             patterns_record(&stores[i], group, &dataset, &notes, !i, err);
    dataset_free(&dataset);
    free(notes.segments);
    free(notes.dropped);
    return ok;
}

bool retrain_adopt(struct store *store, struct blob file, struct retraining how, struct error *err)
{
    struct dataset dataset = {0};
    const char *group = how.publication.group;
    bool ok = how.force || stores_to_dataset(store, 1, group, &dataset, err);
    dataset_drop_unread(&dataset);
    ok = ok &&
         (how.force || model_passes(store, group, &dataset, file, &how.publication.checked, err));
    dataset_free(&dataset);
    if (ok && !how.force && !how.publication.checked)
        log_line("warning: no node has sent enough samples to check the model on");
    how.publication.origin = "file";
    return ok && store_publish(store, file, how.publication, err);
}
