#include "agent/rules/fabric_ports.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/rules/links.h"
#include "common/hash.h"

/* Each name's identity is a watermark of link_down, with this code plus the fabric's. */
enum { IDENTITY_CODE = 16 };

/* An identity with this bit holds the domain, bus, slot, function and port, in fields of so many
 * bits. Any other is a hash. */
#define BY_ADDRESS (UINT64_C(1) << 62)
enum { FIELD_BITS = 8 };

void ports_add(struct port_list *list, const char *name, const char *card, uint64_t number)
{
    char address[ADDRESS_CHARS];
    if (list->count == PORTS_MAX)
        return;
    struct port_name *port = &list->ports[list->count++];
    snprintf(port->name, sizeof port->name, "%s", name);
    port->identity = (hash_fnv1a(card, strlen(card)) + number) % (BY_ADDRESS - 1) + 1;
    if (!scan_address(card, address))
        return;
    uint64_t fields = 0;
    for (char *at = address; *at; at += *at != '\0')
        fields = fields << FIELD_BITS | strtoul(at, &at, 16);
    port->identity = BY_ADDRESS | (fields << FIELD_BITS | number % 256) % BY_ADDRESS;
}

/* False if the identity has none. */
static bool address_of(uint64_t identity, char address[ADDRESS_CHARS])
{
    const uint64_t fields = (identity & ~BY_ADDRESS) >> FIELD_BITS;
    snprintf(address, ADDRESS_CHARS, "%04x:%02x:%02x.%x", (unsigned)(fields >> 3 * FIELD_BITS),
             (uint8_t)(fields >> 2 * FIELD_BITS), (uint8_t)(fields >> FIELD_BITS), (uint8_t)fields);
    return identity & BY_ADDRESS;
}

static struct evidence identity_mark(enum fabric fabric, const char *name)
{
    return (struct evidence){RULE_link_down, name, IDENTITY_CODE + fabric};
}

static void add_if_a_port(const struct watermark *watermark, void *context)
{
    struct port_list *known = context;
    if (watermark->code != IDENTITY_CODE + known->fabric || !watermark->value ||
        known->count == PORTS_MAX || strcmp(watermark->name, rule_table[RULE_link_down].name) != 0)
        return;
    struct port_name *port = &known->ports[known->count++];
    snprintf(port->name, sizeof port->name, "%s", watermark->device);
    port->identity = watermark->value;
}

static void list_known(struct rule_context ctx, enum fabric fabric, struct port_list *known)
{
    known->fabric = fabric;
    known->count = 0;
    watermarks_each(rule_watermarks(ctx), add_if_a_port, known);
}

static const struct port_name *find_identity(const struct port_list *list, uint64_t identity)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ports[i].identity == identity)
            return &list->ports[i];
    return NULL;
}

static void swap_watermarks(struct rule_context ctx, struct evidence one, const char *other_name)
{
    struct evidence other = one;
    other.device = other_name;
    const uint64_t value = rule_get_watermark(ctx, &one);
    rule_set_watermark(ctx, &one, rule_get_watermark(ctx, &other));
    rule_set_watermark(ctx, &other, value);
}

/* The two names trade all that is known of them. So when mlx5_0 has died and the next card takes
 * its name, the dead one is missed under the name that is now free. */
static void follow_name(struct rule_context ctx, enum fabric fabric, const struct port_name *port)
{
    const struct evidence mark = identity_mark(fabric, port->name);
    if (rule_get_watermark(ctx, &mark) == port->identity)
        return;
    struct port_list known;
    list_known(ctx, fabric, &known);
    const struct port_name *old = find_identity(&known, port->identity);
    if (old) {
        swap_watermarks(ctx, mark, old->name);
        swap_watermarks(ctx, (struct evidence){RULE_link_down, port->name}, old->name);
        for (uint32_t measure = FABRIC_LANES; measure <= MEGABITS; measure++)
            swap_watermarks(ctx, (struct evidence){RULE_link_narrow, port->name, measure},
                            old->name);
        link_forget_findings(ctx, old->name);
    }
    rule_set_watermark(ctx, &mark, port->identity);
}

/* Only an administrator takes the driver from a card that has worked in this boot. */
static void judge_absence(struct rule_context ctx, const struct port_list *present,
                          const struct port_name *port)
{
    char address[ADDRESS_CHARS], state[64];
    const bool has_address = address_of(port->identity, address);
    if (has_address && present->is_unbound &&
        watermarks_have(rule_watermarks(ctx), WATERMARK_PORT_SEEN, 0, port->name) &&
        present->is_unbound(present->context, address)) {
        link_driver_unloaded(ctx, port->name);
        return;
    }
    snprintf(state, sizeof state, "gone, with its adapter%s%s", has_address ? " at " : "",
             has_address ? address : "");
    link_judge_up(ctx, port->name, false, true, state);
}

void ports_judge_presence(struct rule_context ctx, const struct port_list *present)
{
    for (size_t i = 0; i < present->count; i++) {
        follow_name(ctx, present->fabric, &present->ports[i]);
        watermarks_set(rule_watermarks(ctx), WATERMARK_PORT_SEEN, 0, present->ports[i].name, 1);
    }
    struct port_list known;
    list_known(ctx, present->fabric, &known);
    for (const struct port_name *port = known.ports; port < known.ports + known.count; port++) {
        const struct port_name *now = find_identity(present, port->identity);
        if (!now) {
            judge_absence(ctx, present, port);
        } else if (strcmp(now->name, port->name) != 0) { /* from the trainer, after the new name */
            const struct evidence mark = identity_mark(present->fabric, port->name);
            rule_set_watermark(ctx, &mark, 0);
            link_forget_findings(ctx, port->name);
        }
    }
}
