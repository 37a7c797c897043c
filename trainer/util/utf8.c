#include "trainer/util/utf8.h"

#include <jansson.h>

bool utf8_is_valid(const char *text)
{
    json_t *string = json_string(text);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

void utf8_mend(char *text)
{
    if (utf8_is_valid(text))
        return;
    for (; *text; text++)
        if (*text & 0x80)
            *text = '?';
}
