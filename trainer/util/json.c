#include "trainer/util/json.h"

#include <math.h>
#include <stdlib.h>

#include "model_rt/format/model.h"
#include "trainer/util/alloc.h"
#include "trainer/util/utf8.h"

json_t *json_float(double number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.7g", number);
    return isfinite(number) ? json_real(strtod(digits, NULL)) : json_null();
}

json_t *json_text(const char *text)
{
    if (!*text)
        return json_null();
    char *copy = must_copy(text);
    utf8_mend(copy);
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

json_t *json_time(int64_t unix_ms)
{
    return unix_ms % 1000 ? json_real((double)unix_ms / 1e3) : json_integer(unix_ms / 1000);
}

json_t *json_model_id(uint64_t id)
{
    char text[MRT_ID_CHARS];
    mrt_format_id(id, text);
    return id ? json_string(text) : json_null();
}
