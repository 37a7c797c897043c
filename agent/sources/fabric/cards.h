/* The PCI cards behind the fabric's ports. */
#ifndef AGENT_SOURCES_FABRIC_CARDS_H
#define AGENT_SOURCES_FABRIC_CARDS_H

#include "agent/rules/fabric_ports.h"
#include "agent/sources/core/probe.h"

enum { CARD_CHARS = 64 };

/* An empty list, whose rule can ask the bus through this probe. */
void cards_start_list(struct probe *probe, enum fabric fabric, struct port_list *list);

/* In the folder of an adapter or an interface: its card's address; without one, the text of `file`,
 * such as its GUID; or else `name`. */
void cards_identify(struct probe *probe, const char *file, const char *name, char card[CARD_CHARS]);

#endif
