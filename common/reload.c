#include "common/reload.h"

#include <stdio.h>
#include <string.h>

#include "common/log.h"

void reload_repeat_flags(struct option *options, const struct option *first)
{
    struct error passed_at_the_start;
    for (; options->name; options++, first++)
        options->given = first->given && option_set(options, first->text, &passed_at_the_start);
}

void reload_log_done(const struct option *options, const struct option *first,
                     bool (*needs_restart)(const char *flag))
{
    for (; options->name; options++, first++) {
        if (!needs_restart(options->name) ||
            strcmp(options->text ? options->text : "", first->text ? first->text : "") == 0)
            continue;
        char key[64];
        snprintf(key, sizeof key, "%s", options->name);
        for (char *dash = key; (dash = strchr(dash, '-'));)
            *dash = '_';
        log_line("warning: `%s` has changed, and stays as it was until a restart", key);
    }
    log_line("reloaded the settings");
}

void reload_log_refusal(const struct error *err)
{
    log_line("error: refused the new settings, and goes on as before: %s; %s", err->cause,
             err->remedy);
}
