/* Members of what `picket-agent status` and `picket alerts` print. */
#ifndef TRAINER_DRILL_JSON_MEMBER_H
#define TRAINER_DRILL_JSON_MEMBER_H

#include <jansson.h>

/* Empty if there is none. */
static inline const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
