#include "tests/support/fake_scheduler.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/scan.h"

static bool answers(const struct scheduler *self, struct error *err)
{
    return !((const struct fake_scheduler *)self)->away ||
           FAIL(err, "wait", "the scheduler is away");
}

static size_t number_of(const char *node)
{
    return name_is_numbered(node, "n") ? strtoul(node + 1, NULL, 10) : SIZE_MAX;
}

bool fake_scheduler_has_drained(const struct fake_scheduler *fake, size_t node)
{
    return scan_prefix(fake->reasons[node], DRAIN_REASON_PREFIX) != NULL;
}

size_t fake_scheduler_count_drained(const struct fake_scheduler *fake)
{
    size_t count = 0;
    for (size_t node = 0; node < FAKE_SCHEDULER_NODES; node++)
        count += fake_scheduler_has_drained(fake, node);
    return count;
}

static bool list_drained(const struct scheduler *self, struct name_set *nodes, struct error *err)
{
    for (size_t node = 0; node < FAKE_SCHEDULER_NODES; node++) {
        char name[8];
        if (!fake_scheduler_has_drained((const struct fake_scheduler *)self, node))
            continue;
        snprintf(name, sizeof name, "n%zu", node);
        name_set_add(nodes, name);
    }
    return answers(self, err);
}

static bool look_up(const struct scheduler *self, const char *name, enum node_standing *standing,
                    struct error *err)
{
    const struct fake_scheduler *fake = (const struct fake_scheduler *)self;
    const size_t node = number_of(name);
    if (node >= FAKE_SCHEDULER_NODES)
        *standing = NODE_UNKNOWN;
    else
        *standing = fake->reasons[node][0] ? NODE_OUT_OF_SERVICE : NODE_IN_SERVICE;
    return answers(self, err);
}

static bool drain(const struct scheduler *self, const char *name, const char *reason,
                  struct error *err)
{
    struct fake_scheduler *fake = (struct fake_scheduler *)self;
    const size_t node = number_of(name);
    if (fake->on_drain)
        fake->on_drain(node, reason);
    snprintf(fake->reasons[node], sizeof fake->reasons[node], "%s", reason);
    return !fake->drain_fails || FAIL(err, "wait", "the drain timed out");
}

void fake_scheduler_init(struct fake_scheduler *fake)
{
    *fake =
        (struct fake_scheduler){{"fake", "The fake", "its drain", list_drained, look_up, drain}};
}
