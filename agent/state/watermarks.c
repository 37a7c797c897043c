#include "agent/state/watermarks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/state/persist.h"
#include "common/hash.h"

enum { CHAINS = 256 };

static struct {
    pthread_mutex_t lock;
    struct watermark *chains[CHAINS];
    size_t count;
} watermarks = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Takes the lock. Writes `device` as a finding does, and returns the link that leads to its mark.
 */
static struct watermark **find(const char *name, uint32_t code, const char *device,
                               char plain[FINDING_DEVICE_CHARS])
{
    text_copy_plainly(plain, FINDING_DEVICE_CHARS, device);
    struct watermark **link = &watermarks.chains[hash_fnv1a(plain, strlen(plain)) % CHAINS];
    pthread_mutex_lock(&watermarks.lock);
    while (*link && ((*link)->code != code || strcmp((*link)->device, plain) != 0 ||
                     strcmp((*link)->name, name) != 0))
        link = &(*link)->next;
    return link;
}

uint64_t watermarks_get(const char *name, uint32_t code, const char *device)
{
    char plain[FINDING_DEVICE_CHARS];
    const struct watermark *watermark = *find(name, code, device, plain);
    const uint64_t value = watermark ? watermark->value : 0;
    pthread_mutex_unlock(&watermarks.lock);
    return value;
}

bool watermarks_have(const char *name, uint32_t code, const char *device)
{
    char plain[FINDING_DEVICE_CHARS];
    const bool has = *find(name, code, device, plain) != NULL;
    pthread_mutex_unlock(&watermarks.lock);
    return has;
}

void watermarks_set(const char *name, uint32_t code, const char *device, uint64_t value)
{
    char plain[FINDING_DEVICE_CHARS];
    struct watermark **link = find(name, code, device, plain);
    bool changed = *link && (*link)->value != value;
    if (!*link && watermarks.count < WATERMARKS_MAX &&
        (*link = calloc(1, sizeof **link + strlen(plain) + 1))) {
        (*link)->code = code;
        snprintf((*link)->name, sizeof(*link)->name, "%s", name);
        memcpy((*link)->device, plain, strlen(plain) + 1);
        watermarks.count++;
        changed = true;
    }
    if (*link)
        (*link)->value = value;
    pthread_mutex_unlock(&watermarks.lock);
    if (changed)
        persist_touch();
}

void watermarks_each(void (*visit)(const struct watermark *watermark, void *context), void *context)
{
    pthread_mutex_lock(&watermarks.lock);
    for (size_t i = 0; i < CHAINS; i++)
        for (const struct watermark *watermark = watermarks.chains[i]; watermark;
             watermark = watermark->next)
            visit(watermark, context);
    pthread_mutex_unlock(&watermarks.lock);
}

uint64_t watermarks_fell(const struct evidence *e)
{
    const uint64_t best = watermarks_get(rules[e->rule].name, e->code, e->device);
    if (e->observed < best)
        return best;
    if (e->observed > best)
        watermarks_set(rules[e->rule].name, e->code, e->device, e->observed);
    findings_close(e->rule, e->device, e->code, "it is back as it was");
    return 0;
}

bool watermarks_rose(const struct evidence *e)
{
    const uint64_t accepted = watermarks_get(rules[e->rule].name, e->code, e->device);
    if (e->observed < accepted)
        watermarks_set(rules[e->rule].name, e->code, e->device, e->observed);
    if (e->observed <= accepted && !(rules[e->rule].traits & LASTING))
        findings_close(e->rule, e->device, e->code, "a reset has cleared the count");
    return e->observed > accepted;
}
