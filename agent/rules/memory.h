/* The rules for memory errors, as EDAC counts them for each controller. */
#ifndef AGENT_RULES_MEMORY_H
#define AGENT_RULES_MEMORY_H

#include "agent/rules/rules.h"

enum { MODULE_NAME_CHARS = 65 };

struct memory_reading {
    const char *controller;
    bool has_uncorrected;
    uint64_t uncorrected;    /* since the boot */
    uint64_t more_corrected; /* in `seconds` */
    double seconds;

    /* Names the module with the most errors of that sort, if it can. That takes many reads, so it
     * is asked only for a finding. */
    void (*name_module)(const struct memory_reading *reading, bool corrected,
                        char name[MODULE_NAME_CHARS]);
    void *context;
};

/* `trend` is the controller's level for trend_fills. */
void memory_judge(struct rule_context ctx, const struct memory_reading *reading, float *trend);

#endif
