/* Linux's software RAID. As md_seq_show in drivers/md/md.c prints it, an array is:
 *
 *   md2 : active raid1 sdb2[1](F) sda2[0]
 *         1047552 blocks super 1.2 [2/1] [U_]
 *         [=>...................]  recovery =  5.0% (52736/1047552) finish=0.3min */
#include "agent/sources/storage/mdstat.h"

#include <stdio.h>

#include "agent/sources/core/probe.h"

enum { WANTED, WORKING };

static const struct field fields[] = {
    [WANTED] = {"raid_disks", NULL, GAUGE, 1, NO_METRIC},
    [WORKING] = {"raid_working_disks", NULL, GAUGE, 1, NO_METRIC},
};

static bool read_heading(const char *line, struct raid_reading *array)
{
    const struct word name = scan_word(&line, ' ');
    if (!scan_prefix(name.chars, "md") || !word_is(scan_word(&line, ' '), ":"))
        return false;
    const struct word state = scan_word(&line, ' ');
    *array = (struct raid_reading){.broken = word_is(state, "broken")};
    snprintf(array->name, sizeof array->name, "%.*s", (int)name.length, name.chars);
    for (struct word member; (member = scan_word(&line, ' ')).length;)
        if (memmem(member.chars, member.length, "(F)", 3))
            snprintf(array->failed, sizeof array->failed, "%.*s", (int)strcspn(member.chars, "[ "),
                     member.chars);
    return array->broken || word_is(state, "active");
}

static void read_detail(const char *line, struct raid_reading *array)
{
    uint64_t wanted, working;
    const char *counts = strstr(line, " blocks") ? scan_past(line, " [") : NULL;
    if (counts && scan_number(&counts, '/', &wanted) && scan_number(&counts, ']', &working)) {
        array->wanted = wanted;
        array->working = working;
    }
    array->rebuilding |= strstr(line, " recovery =") != NULL;
}

bool mdstat_next(char **text, struct raid_reading *array)
{
    const char *line;
    while ((line = scan_line(text)) && !read_heading(line, array)) {
    }
    while (line && **text == ' ')
        read_detail(scan_line(text), array);
    return line != NULL;
}

static void read_arrays(struct probe *probe)
{
    probe_enter(probe, "proc");
    char *text = probe_text(probe, "mdstat");
    if (!text)
        probe_trouble(probe, "mdstat");
    for (struct raid_reading array; text && mdstat_next(&text, &array);) {
        struct device *device = array.wanted ? probe_device(probe, array.name) : NULL;
        if (device) {
            device_set(device, WANTED, array.wanted);
            device_set(device, WORKING, array.working);
        }
        raid_judge(probe_context(probe), &array);
    }
}

const struct source source_raid = {
    .name = "raid",
    .label = "array",
    SOURCE_FIELDS(fields),
    .probe = read_arrays,
    .absent = "/proc/mdstat lists no redundant array",
};
