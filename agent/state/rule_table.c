#include "agent/state/rule_table.h"

#define AS_FACTS(name, traits, remedy) {#name, traits, remedy},
const struct rule_facts rule_table[RULE_COUNT] = {RULES(AS_FACTS)};

enum rule rule_find(struct word name)
{
    enum rule rule = 0;
    while (rule < RULE_COUNT && !word_is(name, rule_table[rule].name))
        rule++;
    return rule;
}
