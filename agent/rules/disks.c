#include "agent/rules/disks.h"

#include <ctype.h>
#include <stdio.h>

bool disk_is_image(const char *name)
{
    return scan_prefix(name, "loop") != NULL;
}

/* The length without the digits at the end. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

/* sda1 becomes sda, and nvme0n1p2 becomes nvme0n1 and then nvme0. False if it is part of nothing.
 */
static bool cut_to_whole(char *name)
{
    static const char *const lettered[] = {"sd", "vd", "xvd", NULL};
    const size_t stem = stem_length(name);
    if (!name[stem])
        return false;
    if (stem > 1 && strchr("pn", name[stem - 1]) && isdigit((unsigned char)name[stem - 2]))
        name[stem - 1] = '\0';
    else if (name_starts_with(name, lettered))
        name[stem] = '\0';
    else
        return false;
    return true;
}

bool disk_error_is_news(struct rule_context ctx, const struct kernel_line *line, const char *name)
{
    if (disk_is_image(name) || name_is_numbered(name, "fd") || name_is_numbered(name, "sr") ||
        rule_is_open(ctx, RULE_filesystem_read_only, name, ANY_CODE) ||
        rule_is_open(ctx, RULE_disk_failed, name, ANY_CODE))
        return false;
    char whole[FINDING_DEVICE_CHARS];
    snprintf(whole, sizeof whole, "%s", name);
    while (cut_to_whole(whole))
        if (rule_is_open(ctx, RULE_disk_failed, whole, ANY_CODE) ||
            rule_is_open(ctx, RULE_io_error, whole, ANY_CODE))
            return false;
    return !line->is_removable || !line->is_removable(line->context, whole);
}
