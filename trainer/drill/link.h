/* TCP connections from this node into a network namespace of the drill's own, over a veth pair.
 * Packets are dropped in there, so the node's own firewall is never touched. The namespace has no
 * name, and the kernel removes it and the pair with the last process that holds it. */
#ifndef TRAINER_DRILL_LINK_H
#define TRAINER_DRILL_LINK_H

#include "common/error.h"

/* The last connection is for the flood. */
enum { LINK_CONNECTIONS = 17 };

struct link {
    int home, away; /* the namespaces; -1 while it is closed */
    int near[LINK_CONNECTIONS], far[LINK_CONNECTIONS];
    size_t count;
};

#define LINK_CLOSED ((struct link){-1, -1})

/* Close it after a failure too. */
bool link_open(struct link *link, struct error *err);
void link_close(struct link *link);

/* Drops this share of what arrives in the namespace. */
bool link_drop(const struct link *link, unsigned percent, struct error *err);

/* For a child: steady traffic, or as much as will go. */
_Noreturn void link_talk(const struct link *link);
_Noreturn void link_flood(const struct link *link);

#endif
