#include "agent/state/rule_table.h"

#include <stdio.h>
#include <strings.h>

#include "common/options.h"

#define AS_FACTS(name, traits, remedy) {#name, traits, remedy},
const struct rule_facts rules[RULE_COUNT] = {RULES(AS_FACTS)};

static const char *silences = "";

enum rule rule_find(struct word name)
{
    enum rule rule = 0;
    while (rule < RULE_COUNT && !word_is(name, rules[rule].name))
        rule++;
    return rule;
}

/* Cuts the rule off the item, and leaves the device. */
static struct word take_rule(struct word *item)
{
    const char *at = memchr(item->chars, '@', item->length);
    const struct word rule = {item->chars, at ? (size_t)(at - item->chars) : item->length};
    const size_t taken = rule.length + (at != NULL);
    *item = (struct word){item->chars + taken, item->length - taken};
    return rule;
}

bool rules_silence(const char *list, struct error *err)
{
    silences = list ? list : "";
    list = silences;
    for (struct word item; (item = scan_item(&list)).length;) {
        const struct word rule = take_rule(&item);
        if (rule.length ? rule_find(rule) != RULE_COUNT : item.length != 0)
            continue;
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)rule.length, rule.chars);
        const char *nearest = rules[0].name;
        for (size_t i = 1; i < RULE_COUNT; i++)
            if (option_distance(name, rules[i].name) < option_distance(name, nearest))
                nearest = rules[i].name;
        return FAIL(err, "write RULE, @DEVICE or RULE@DEVICE",
                    "silence names the rule \"%s\", which does not exist (did you mean %s?)", name,
                    nearest);
    }
    return true;
}

static bool names_device(struct word pattern, const char *device)
{
    const bool open_ended = pattern.length && pattern.chars[pattern.length - 1] == '*';
    const size_t length = pattern.length - open_ended;
    return !length ||
           (strncasecmp(pattern.chars, device, length) == 0 && (open_ended || !device[length]));
}

bool rule_is_silenced(enum rule rule, const char *device)
{
    const char *list = silences;
    for (struct word item; (item = scan_item(&list)).length;) {
        const struct word name = take_rule(&item);
        if ((!name.length || word_is(name, rules[rule].name)) && names_device(item, device))
            return true;
    }
    return false;
}
