#include "trainer/retrain.h"

#include "proto/host/clock.h"
#include "trainer/learn/train.h"
#include "trainer/store/models.h"
#include "trainer/store/samples.h"

bool retrain(struct store *stores, size_t count, uint64_t seed, struct progress *progress,
             struct blob *file, struct fault *why)
{
    struct dataset dataset = {0};
    *file = (struct blob){0};
    bool ok = stores_to_dataset(stores, count, &dataset, why) &&
              train_model(&dataset, seed, progress, file, why);
    dataset_free(&dataset);
    for (size_t i = 0; ok && i < count; i++)
        ok = store_publish(&stores[i], *file, "trained", why);
    return ok;
}

bool retrain_is_due(struct store *store, int64_t first_samples, int64_t every_ms)
{
    const bool due = SQL_RUN(
        &store->sql,
        "SELECT iif(last IS NULL, (SELECT max(training_samples) FROM nodes) >= ?1,"
        "  last <= ?2 AND (SELECT received_ms FROM training ORDER BY id DESC LIMIT 1) > last)"
        " FROM (SELECT max(published_ms) AS last FROM models)",
        SQL_INT(first_samples), SQL_INT(clock_wall_ms() - every_ms));
    struct fault ingest_reports_it;
    return sql_check(&store->sql, &ingest_reports_it) && due;
}
