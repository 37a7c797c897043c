#include "agent/sources/storage/mountstats.h"

#include "common/hash.h"
#include "common/scan.h"

/* A row is "NAME: OPERATIONS SENT TIMEOUTS BYTES_OUT BYTES_IN QUEUE_MS ROUND_TRIP_MS TOTAL_MS". */
enum { OPERATIONS, ROUND_TRIP = 6, COLUMNS };

/* A read, a write or a commit takes as long as the job makes it, so only these tell of the server.
 */
static const char *const metadata[] = {"GETATTR:", "LOOKUP:", "ACCESS:", "OPEN:",   "OPEN_NOATTR:",
                                       "CLOSE:",   "CREATE:", "MKDIR:",  "RENAME:", NULL};

struct nfs_times mountstats_sum(char *text)
{
    struct nfs_times times = {0};
    for (const char *line; (line = scan_line(&text));) {
        uint64_t columns[COLUMNS];
        if (scan_prefix(line, "device ") && strstr(line, " with fstype nfs"))
            times.mounts += hash_fnv1a(line, strlen(line));
        if (name_starts_with(scan_word(&line, ':').chars, metadata) &&
            scan_numbers(&line, columns, COLUMNS)) {
            times.requests += columns[OPERATIONS];
            times.ms += columns[ROUND_TRIP];
        }
    }
    return times;
}
