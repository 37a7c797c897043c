#include "agent/sources/fabric/cards.h"

#include <stdio.h>

static bool is_unbound(void *probe, const char *address)
{
    probe_enter(probe, "sys/bus/pci/devices/%s", address);
    return probe_has(probe, "class") && !probe_has(probe, "driver");
}

void cards_start_list(struct probe *probe, enum fabric fabric, struct port_list *list)
{
    list->fabric = fabric;
    list->count = 0;
    list->is_unbound = is_unbound;
    list->context = probe;
}

void cards_identify(struct probe *probe, const char *file, const char *name, char card[CARD_CHARS])
{
    const char *target = probe_link(probe, "device"), *last = target ? strrchr(target, '/') : NULL;
    if (last && scan_address(last, card))
        return;
    const char *text = probe_line(probe, file);
    /* Without its colons, a GUID cannot pass for an address. */
    snprintf(card, CARD_CHARS, "%s", text ? text : name);
    for (char *colon = card; (colon = strchr(colon, ':'));)
        *colon = '-';
}
