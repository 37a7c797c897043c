/* /proc/net/snmp, where each protocol has a line of names and a line of values. */
#include <math.h>

#include "agent/sources/core/source.h"

enum { SENT = 4, RETRANSMITTED };
enum { RECENT_TICKS = 8 };

/* A node that sends next to nothing counts as sending this many segments a second. Then one
 * retransmit a second is under the metric's noise floor. */
#define QUIET_SEGMENTS 250

static const struct field fields[] = {
    {"tcp_established", "CurrEstab", GAUGE, 1, M_tcp_established},
    {"tcp_active_opens_total", "ActiveOpens", COUNTER, 1, M_tcp_opens_per_second},
    {"tcp_passive_opens_total", "PassiveOpens", COUNTER, 1, M_tcp_opens_per_second},
    {"tcp_failed_opens_total", "AttemptFails", COUNTER, 1, M_tcp_failed_opens_per_second},
    [SENT] = {"tcp_segments_sent_total", "OutSegs", COUNTER, 1, M_tcp_segments_sent_per_second},
    [RETRANSMITTED] = {"tcp_retransmits_total", "RetransSegs", COUNTER, 1,
                       M_tcp_retransmits_per_second},
    {"tcp_resets_sent_total", "OutRsts", COUNTER, 1, M_tcp_resets_sent_per_second},
    {"tcp_receive_errors_total", "InErrs", COUNTER, 1, M_tcp_receive_errors_per_second},
};

static bool parse_pair(struct readings *readings, const char *names, const char *values)
{
    bool ok = true;
    for (struct word name; (name = scan_word(&names, ' ')).length; scan_word(&values, ' '))
        ok &= readings_set_keyed(readings, name, values);
    return ok;
}

static bool parse(struct readings *readings, size_t file, char *text)
{
    (void)file;
    const char *names = NULL;
    for (const char *line; (line = scan_line(&text));) {
        if (!word_is(scan_word(&line, ':'), "Tcp"))
            continue;
        if (names)
            return parse_pair(readings, names, line);
        names = line;
    }
    return false;
}

/* Loss stalls a connection, so that most ticks see no retransmit at all. The ratio spans several.
 */
struct recent {
    struct {
        float sent, again; /* each a second */
    } ticks[RECENT_TICKS];
    uint64_t count;
};

static void finish(const struct readings *readings, double seconds, float *sample)
{
    float again = readings_spread(readings, RETRANSMITTED, seconds).sum,
          sent =
              again + readings_spread(readings, SENT, seconds).sum; /* OutSegs has none of them */
    if (isnan(sent))
        return;
    struct recent *recent = readings->devices[0]->memo;
    recent->ticks[recent->count % RECENT_TICKS].sent = sent;
    recent->ticks[recent->count++ % RECENT_TICKS].again = again;
    again = sent = 0;
    for (size_t i = 0; i < RECENT_TICKS; i++) {
        again += recent->ticks[i].again / RECENT_TICKS;
        sent += recent->ticks[i].sent / RECENT_TICKS;
    }
    sample[M_tcp_retransmit_ratio] = again / (sent < QUIET_SEGMENTS ? QUIET_SEGMENTS : sent);
}

const struct source source_tcp = {
    .name = "tcp",
    .paths = {"proc/net/snmp"},
    SOURCE_FIELDS(fields),
    .memo_bytes = sizeof(struct recent),
    .parse = parse,
    .finish = finish,
};
