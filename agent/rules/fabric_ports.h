/* Which of the fabric's ports the node has. Their names follow the order in which the drivers find
 * them, and udev's rules, so a port is known by its identity. Findings still use the name. */
#ifndef AGENT_RULES_FABRIC_PORTS_H
#define AGENT_RULES_FABRIC_PORTS_H

#include "agent/rules/rules.h"

enum { PORTS_MAX = 64 }; /* of one fabric */

enum fabric { FABRIC_INFINIBAND, FABRIC_SLINGSHOT };

struct port_name {
    char name[48];
    uint64_t identity;
};

struct port_list {
    enum fabric fabric;
    size_t count;
    struct port_name ports[PORTS_MAX];

    /* Optional: whether the card at that address is on the bus, and has no driver. */
    bool (*is_unbound)(void *context, const char *address);
    void *context;
};

/* `card` is the PCI address of the port's card, or if it has none whatever else tells it apart. */
void ports_add(struct port_list *list, const char *name, const char *card, uint64_t number);

/* Takes every port that there is, before their links are judged. It follows those that have a new
 * name, and finds those that are gone. */
void ports_judge_presence(struct rule_context ctx, const struct port_list *present);

#endif
