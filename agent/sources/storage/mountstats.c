#include "agent/sources/storage/mountstats.h"

#include <stdio.h>

#include "common/hash.h"
#include "common/scan.h"

/* A row is "NAME: OPERATIONS SENT TIMEOUTS BYTES_OUT BYTES_IN QUEUE_MS ROUND_TRIP_MS TOTAL_MS". */
enum { OPERATIONS, ROUND_TRIP = 6, COLUMNS };

/* A read, a write or a commit takes as long as the job makes it, so only these tell of the server.
 */
static const char *const metadata[] = {"GETATTR:", "LOOKUP:", "ACCESS:", "OPEN:",   "OPEN_NOATTR:",
                                       "CLOSE:",   "CREATE:", "MKDIR:",  "RENAME:", NULL};

/* "device SERVER:/EXPORT mounted on POINT with fstype nfs4 statvers=1.1". Null if there is no room.
 */
static struct nfs_reading *server_of(struct mountstats *stats, const char *device)
{
    const char *end = strstr(device, ":/");
    struct nfs_reading found = {""}, *server = stats->servers;
    if (!end)
        return NULL;
    const bool bracketed =
        *device == '[' && end[-1] == ']'; /* as the kernel's log does not have it */
    snprintf(found.server, sizeof found.server, "%.*s", (int)(end - device) - 2 * bracketed,
             device + bracketed);
    while (server < stats->servers + stats->server_count &&
           strcmp(server->server, found.server) != 0)
        server++;
    if (server == stats->servers + NFS_MOST_SERVERS)
        return NULL;
    if (server == stats->servers + stats->server_count)
        stats->servers[stats->server_count++] = found;
    return server;
}

/* After the protocol come its port, binds, connects, their time, idle time, sends and receives. UDP
 * lacks the middle three. */
static void add_transport(struct nfs_reading *server, const char *line)
{
    uint64_t numbers[7];
    const size_t count = word_is(scan_word(&line, ' '), "udp") ? 4 : 7;
    if (scan_numbers(&line, numbers, count)) {
        server->sent += numbers[count - 2];
        server->received += numbers[count - 1];
    }
}

/* Only a client with sessions, from NFSv4.1 on, renews its lease while it holds nothing. */
static void read_lease(struct nfs_reading *server, const char *line)
{
    const char *overdue = strstr(line, ",sessions") ? scan_past(line, ",lease_expired=") : NULL;
    uint64_t seconds;
    if (overdue && scan_number(&overdue, ',', &seconds) && seconds > server->lease_overdue)
        server->lease_overdue = seconds;
}

void mountstats_parse(char *text, struct mountstats *stats)
{
    struct nfs_reading *server = NULL;
    stats->requests = stats->ms = stats->mounts = stats->server_count = 0;
    for (const char *line; (line = scan_line(&text));) {
        uint64_t columns[COLUMNS];
        const char *device = scan_prefix(line, "device ");
        if (device) {
            const bool is_nfs = strstr(device, " with fstype nfs") != NULL;
            stats->mounts += is_nfs ? hash_fnv1a(line, strlen(line)) : 0;
            server = is_nfs ? server_of(stats, device) : NULL;
        }
        const struct word name = scan_word(&line, ':');
        if (server && word_is(name, "xprt")) {
            add_transport(server, line);
        } else if (server && word_is(name, "nfsv4")) {
            read_lease(server, line);
        } else if (name_starts_with(name.chars, metadata) &&
                   scan_numbers(&line, columns, COLUMNS)) {
            stats->requests += columns[OPERATIONS];
            stats->ms += columns[ROUND_TRIP];
        }
    }
}
