#include "agent/state/watermarks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/state/persist.h"
#include "proto/wire.h"

enum { CHAINS = 256 };

static struct {
    pthread_mutex_t lock;
    struct mark *chains[CHAINS];
    size_t count;
} marks = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Takes the lock. Writes `device` as a finding does, and returns the link that leads to its mark.
 */
static struct mark **find(const char *name, uint32_t code, const char *device,
                          char plain[FINDING_DEVICE_CHARS])
{
    text_copy_plainly(plain, FINDING_DEVICE_CHARS, device);
    struct mark **link = &marks.chains[wire_hash(plain, strlen(plain)) % CHAINS];
    pthread_mutex_lock(&marks.lock);
    while (*link && ((*link)->code != code || strcmp((*link)->device, plain) != 0 ||
                     strcmp((*link)->name, name) != 0))
        link = &(*link)->next;
    return link;
}

uint64_t marks_get(const char *name, uint32_t code, const char *device)
{
    char plain[FINDING_DEVICE_CHARS];
    const struct mark *mark = *find(name, code, device, plain);
    const uint64_t value = mark ? mark->value : 0;
    pthread_mutex_unlock(&marks.lock);
    return value;
}

bool marks_have(const char *name, uint32_t code, const char *device)
{
    char plain[FINDING_DEVICE_CHARS];
    const bool has = *find(name, code, device, plain) != NULL;
    pthread_mutex_unlock(&marks.lock);
    return has;
}

void marks_set(const char *name, uint32_t code, const char *device, uint64_t value)
{
    char plain[FINDING_DEVICE_CHARS];
    struct mark **link = find(name, code, device, plain);
    bool changed = *link && (*link)->value != value;
    if (!*link && marks.count < MARKS_MAX &&
        (*link = calloc(1, sizeof **link + strlen(plain) + 1))) {
        (*link)->code = code;
        snprintf((*link)->name, sizeof(*link)->name, "%s", name);
        memcpy((*link)->device, plain, strlen(plain) + 1);
        marks.count++;
        changed = true;
    }
    if (*link)
        (*link)->value = value;
    pthread_mutex_unlock(&marks.lock);
    if (changed)
        saved_touch();
}

void marks_each(void (*visit)(const struct mark *mark, void *context), void *context)
{
    pthread_mutex_lock(&marks.lock);
    for (size_t i = 0; i < CHAINS; i++)
        for (const struct mark *mark = marks.chains[i]; mark; mark = mark->next)
            visit(mark, context);
    pthread_mutex_unlock(&marks.lock);
}

uint64_t marks_fell(const struct evidence *e)
{
    const uint64_t best = marks_get(rules[e->rule].name, e->code, e->device);
    if (e->observed < best)
        return best;
    if (e->observed > best)
        marks_set(rules[e->rule].name, e->code, e->device, e->observed);
    findings_close(e->rule, e->device, e->code, "it is back as it was");
    return 0;
}

bool marks_rose(const struct evidence *e)
{
    const uint64_t accepted = marks_get(rules[e->rule].name, e->code, e->device);
    if (e->observed < accepted)
        marks_set(rules[e->rule].name, e->code, e->device, e->observed);
    if (e->observed <= accepted && !(rules[e->rule].traits & LASTING))
        findings_close(e->rule, e->device, e->code, "a reset has cleared the count");
    return e->observed > accepted;
}
