/* Gathers a node's rows into samples. Each sampler and each GPU may be stamped apart, so a sample
 * is one round: it ends when a stream, the rows of one set of metrics, comes again. */
#ifndef TRAINER_IMPORT_ROUNDS_H
#define TRAINER_IMPORT_ROUNDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rounds {
    int64_t length_ms; /* a round also ends when it is this old */
    int64_t start_ms;
    size_t number; /* of the round in hand, from 1 */
    size_t first;  /* of the node in hand */
    struct stream_end {
        size_t round;
        int64_t time_ms;
    } * ends;
};

struct rounds rounds_open(size_t streams, int64_t length_ms);
void rounds_close(struct rounds *rounds);

/* Forgets the rows so far, for those of another node. */
void rounds_restart(struct rounds *rounds);

/* The time since the stream's last row; 0 if it has had none. */
int64_t rounds_stream_step(const struct rounds *rounds, size_t stream, int64_t time_ms);

/* Takes a row, and returns whether it begins a round. Times must not fall. */
bool rounds_take(struct rounds *rounds, size_t stream, int64_t time_ms);

#endif
