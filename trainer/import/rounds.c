#include "trainer/import/rounds.h"

#include <stdlib.h>

#include "trainer/util/alloc.h"

struct rounds rounds_open(size_t streams, int64_t length_ms)
{
    return (struct rounds){length_ms, .first = 1,
                           .ends = must_alloc(streams, sizeof(struct stream_end))};
}

void rounds_close(struct rounds *rounds)
{
    free(rounds->ends);
}

void rounds_restart(struct rounds *rounds)
{
    rounds->first = rounds->number + 1;
}

int64_t rounds_stream_step(const struct rounds *rounds, size_t stream, int64_t time_ms)
{
    const struct stream_end *end = &rounds->ends[stream];
    return end->round >= rounds->first ? time_ms - end->time_ms : 0;
}

bool rounds_take(struct rounds *rounds, size_t stream, int64_t time_ms)
{
    struct stream_end *end = &rounds->ends[stream];
    const bool begins = rounds->number < rounds->first ||
                        time_ms - rounds->start_ms > rounds->length_ms ||
                        (end->round == rounds->number && end->time_ms != time_ms);
    if (begins) {
        rounds->number++;
        rounds->start_ms = time_ms;
    }
    *end = (struct stream_end){rounds->number, time_ms};
    return begins;
}
