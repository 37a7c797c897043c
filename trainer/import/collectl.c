#include "trainer/import/collectl.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "trainer/import/input.h"

static void copy_word_after(const char *text, const char *key, char *word, size_t room)
{
    const char *at = strstr(text, key);
    at = at ? at + strlen(key) : "";
    at += strspn(at, " ");
    snprintf(word, room, "%.*s", (int)strcspn(at, " \t\r\n,;\""), at);
}

struct collectl_preamble collectl_preamble(const char *path)
{
    struct collectl_preamble preamble = {"", ""};
    const struct opening opening = input_opening(path);
    const char *text = strstr(opening.text, "# Collectl:");
    if (!text)
        return preamble;
    char began[16], local_zone[8] = "";
    copy_word_after(text, "\n# Host:", preamble.host, sizeof preamble.host);
    copy_word_after(text, " TZ:", preamble.zone, sizeof preamble.zone);
    copy_word_after(text, " Secs:", began, sizeof began);

    /* Only the local zone knows when summer time begins, so it is used where it agrees. */
    struct tm local;
    tzset();
    if (localtime_r(&(time_t){strtoll(began, NULL, 10)}, &local))
        strftime(local_zone, sizeof local_zone, "%z", &local);
    if (strcmp(local_zone, preamble.zone) == 0)
        preamble.zone[0] = '\0';
    return preamble;
}
