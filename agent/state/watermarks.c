#include "agent/state/watermarks.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/state/finding.h"
#include "common/hash.h"

struct key {
    const char *name;
    uint32_t code;
    char device[FINDING_DEVICE_CHARS]; /* spelled as in a finding */
};

static struct key make_key(const char *name, uint32_t code, const char *device)
{
    struct key key = {name, code};
    text_copy_plainly(key.device, sizeof key.device, device);
    return key;
}

/* The link that leads to the key's watermark, or the null one at the end of its chain. */
static struct watermark **find(struct watermarks *all, const struct key *key)
{
    struct watermark **link =
        &all->chains[hash_fnv1a(key->device, strlen(key->device)) % WATERMARK_CHAINS];
    while (*link && ((*link)->code != key->code || strcmp((*link)->device, key->device) != 0 ||
                     strcmp((*link)->name, key->name) != 0))
        link = &(*link)->next;
    return link;
}

void watermarks_init(struct watermarks *all, struct unsaved *unsaved)
{
    *all = (struct watermarks){PTHREAD_MUTEX_INITIALIZER, unsaved};
}

void watermarks_free(struct watermarks *all)
{
    for (size_t i = 0; i < WATERMARK_CHAINS; i++) {
        for (struct watermark *each = all->chains[i], *next; each; each = next) {
            next = each->next;
            free(each);
        }
    }
}

uint64_t watermarks_get(struct watermarks *all, const char *name, uint32_t code, const char *device)
{
    const struct key key = make_key(name, code, device);
    pthread_mutex_lock(&all->lock);
    const struct watermark *watermark = *find(all, &key);
    const uint64_t value = watermark ? watermark->value : 0;
    pthread_mutex_unlock(&all->lock);
    return value;
}

bool watermarks_have(struct watermarks *all, const char *name, uint32_t code, const char *device)
{
    const struct key key = make_key(name, code, device);
    pthread_mutex_lock(&all->lock);
    const bool has = *find(all, &key) != NULL;
    pthread_mutex_unlock(&all->lock);
    return has;
}

static struct watermark *new_watermark(const struct key *key)
{
    const size_t device_bytes = strlen(key->device) + 1;
    struct watermark *watermark = calloc(1, sizeof *watermark + device_bytes);
    if (watermark) {
        watermark->code = key->code;
        snprintf(watermark->name, sizeof watermark->name, "%s", key->name);
        memcpy(watermark->device, key->device, device_bytes);
    }
    return watermark;
}

void watermarks_set(struct watermarks *all, const char *name, uint32_t code, const char *device,
                    uint64_t value)
{
    const struct key key = make_key(name, code, device);
    pthread_mutex_lock(&all->lock);
    struct watermark **link = find(all, &key);
    bool changed = *link && (*link)->value != value;
    if (!*link && all->count < WATERMARKS_MAX && (*link = new_watermark(&key))) {
        all->count++;
        changed = true;
    }
    if (*link)
        (*link)->value = value;
    pthread_mutex_unlock(&all->lock);
    if (changed)
        unsaved_set(all->unsaved);
}

void watermarks_each(struct watermarks *all,
                     void (*visit)(const struct watermark *watermark, void *context), void *context)
{
    pthread_mutex_lock(&all->lock);
    for (size_t i = 0; i < WATERMARK_CHAINS; i++)
        for (const struct watermark *each = all->chains[i]; each; each = each->next)
            visit(each, context);
    pthread_mutex_unlock(&all->lock);
}
