#include "agent/state/grace.h"

#include <stdlib.h>

void grace_init(struct grace *grace)
{
    pthread_mutex_init(&grace->lock, NULL);
}

void grace_free(struct grace *grace)
{
    free(grace->awaited);
}

static struct awaited make(enum rule rule, uint32_t code, const char *device)
{
    struct awaited awaited = {rule, code};
    text_copy_plainly(awaited.device, sizeof awaited.device, device);
    return awaited;
}

/* Returns the count if it is not there. */
static size_t find(const struct grace *grace, const struct awaited *wanted)
{
    size_t i = 0;
    while (i < grace->count &&
           (grace->awaited[i].rule != wanted->rule || grace->awaited[i].code != wanted->code ||
            strcmp(grace->awaited[i].device, wanted->device) != 0))
        i++;
    return i;
}

void grace_await(struct grace *grace, enum rule rule, uint32_t code, const char *device)
{
    const struct awaited wanted = make(rule, code, device);
    pthread_mutex_lock(&grace->lock);
    if (!grace->awaited)
        grace->awaited = calloc(GRACE_MOST_AWAITED, sizeof wanted);
    if (grace->awaited && find(grace, &wanted) == grace->count && grace->count < GRACE_MOST_AWAITED)
        grace->awaited[grace->count++] = wanted;
    pthread_mutex_unlock(&grace->lock);
}

void grace_arrive(struct grace *grace, enum rule rule, uint32_t code, const char *device)
{
    const struct awaited wanted = make(rule, code, device);
    pthread_mutex_lock(&grace->lock);
    const size_t i = find(grace, &wanted);
    if (i < grace->count)
        grace->awaited[i] = grace->awaited[--grace->count];
    pthread_mutex_unlock(&grace->lock);
}

static bool is_first_of_its_device(const struct grace *grace, size_t place)
{
    size_t first = 0;
    while (strcmp(grace->awaited[first].device, grace->awaited[place].device) != 0)
        first++;
    return first == place;
}

void grace_list(struct grace *grace, int64_t now_ms, char list[GRACE_LIST_CHARS])
{
    static const char more[] = ", ...";
    list[0] = '\0';
    if (now_ms >= grace->until_ms)
        return;
    struct text out = {list, GRACE_LIST_CHARS};
    pthread_mutex_lock(&grace->lock);
    for (size_t i = 0; i < grace->count; i++) {
        const char *device = grace->awaited[i].device;
        if (!is_first_of_its_device(grace, i))
            continue;
        if (out.length + strlen(", ") + strlen(device) + sizeof more > GRACE_LIST_CHARS) {
            text_add(&out, "%s", more);
            break;
        }
        text_add(&out, "%s%s", out.length ? ", " : "", device);
    }
    pthread_mutex_unlock(&grace->lock);
}
