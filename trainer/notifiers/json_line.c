/* The webhook and the command. Each gets one alert at a time, as a line of JSON with its `status`.
 */
#include <stdlib.h>

#include "trainer/http/post.h"
#include "trainer/notifiers/notifiers.h"
#include "trainer/util/alloc.h"
#include "trainer/util/subprocess.h"

/* The caller frees it. */
static char *line_of(json_t *alerts)
{
    json_t *alert = json_array_get(alerts, 0);
    const bool open = json_is_null(json_object_get(alert, "end"));
    json_object_set_new(alert, "status", json_string(open ? "open" : "closed"));
    char *line = must_exist(json_dumps(alert, JSON_LINE));
    const size_t length = strlen(line);
    line = must_resize(line, length + 2, 1);
    memcpy(line + length, "\n", 2);
    return line;
}

static enum call_result post_to_webhook(const void *url, json_t *alerts, struct error *err)
{
    char *line = line_of(alerts);
    const enum call_result result = http_post("webhook", url, line, err);
    free(line);
    return result;
}

static enum call_result run_command(const void *program, json_t *alerts, struct error *err)
{
    char *line = line_of(alerts);
    const enum call_result result =
        subprocess_run((const char *[]){program, NULL}, line, NULL, err);
    free(line);
    return result;
}

const struct notifier notifier_webhook = {"webhook", post_to_webhook, 1};
const struct notifier notifier_command = {"command", run_command, 1};
