/* Whether each physical network interface has its link, and at what speed. */
#include "agent/rules/links.h"
#include "agent/sources/fabric/cards.h"

enum { UP, CHANGES, SPEED };
enum { FLAG_UP = 1, FASTEST_MEGABITS = 10000000 };

static const struct field fields[] = {
    [UP] = {"link_up", NULL, GAUGE, 1, NO_METRIC},
    [CHANGES] = {"link_changes_total", NULL, COUNTER, 1, NO_METRIC},
    [SPEED] = {"link_speed_bytes_per_second", NULL, GAUGE, 125000, NO_METRIC},
};

struct memo {
    bool examined, virtual;
    float drops;
};

static bool is_slingshot(const char *name)
{
    return scan_prefix(name, "hsn") != NULL;
}

static bool is_virtual(struct probe *probe, const struct device *link)
{
    probe_enter(probe, "sys/class/net");
    const char *target = probe_link(probe, link->name);
    if (target && strstr(target, "/virtual/"))
        return true;
    probe_enter(probe, "sys/class/net/%s", link->name);
    return probe_has(probe, "device/physfn") || probe_has(probe, "wireless");
}

static void read_link(struct probe *probe, struct device *link)
{
    struct memo *memo = link->memo;
    uint64_t flags, speed;
    probe_enter(probe, "sys/class/net/%s", link->name);
    const char *state = probe_line(probe, "operstate");
    if (!state) {
        probe_trouble(probe, "operstate");
        return;
    }
    const bool up = !strstr(state, "down") && !probe_is(probe, "carrier", "0");
    device_set(link, UP, up);
    probe_field(probe, link, CHANGES, "carrier_changes");
    if (!up && probe_number(probe, "flags", &flags) && !(flags & FLAG_UP)) {
        link_turned_off(probe_context(probe), link->name);
        return;
    }
    /* An Ethernet port is often one of a bond, so only Slingshot's are critical. */
    link_judge_up(probe_context(probe), link->name, up, is_slingshot(link->name), "down");
    link_judge_drops(probe_context(probe), link->name, &memo->drops,
                     (device_growth(link, CHANGES) + !up) / 2, probe->seconds);
    if (up && probe_number(probe, "speed", &speed) && speed && speed <= FASTEST_MEGABITS) {
        device_set(link, SPEED, speed);
        link_judge_size(probe_context(probe), link->name, MEGABITS, speed);
    }
}

static void read_links(struct probe *probe)
{
    struct listing listing;
    struct port_list slingshot;
    cards_start_list(probe, FABRIC_SLINGSHOT, &slingshot);
    probe_list(probe, &listing, "sys/class/net");
    for (const char *name; (name = listing_next(&listing));) {
        struct device *link = source_network.counts(name) ? probe_device(probe, name) : NULL;
        if (!link)
            continue;
        struct memo *memo = link->memo;
        memo->virtual = memo->examined ? memo->virtual : is_virtual(probe, link);
        memo->examined = true;
        if (!memo->virtual && is_slingshot(name)) {
            char card[CARD_CHARS];
            probe_enter(probe, "sys/class/net/%s", name);
            cards_identify(probe, "address", name, card);
            ports_add(&slingshot, name, card, 0);
        }
    }
    ports_judge_presence(probe_context(probe), &slingshot);
    EACH_DEVICE (link, &probe->readings) {
        if (link->listed && !((struct memo *)link->memo)->virtual)
            read_link(probe, link);
        else if (!link->listed && !is_slingshot(link->name)) /* renamed, or given to a container */
            link_forget_findings(probe_context(probe), link->name);
    }
}

const struct source source_links = {
    .name = "links",
    .label = "interface",
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct memo),
    .probe = read_links,
    .absent = "no physical interface in /sys/class/net",
};
