#include "trainer/nn/tape.h"

#include <stdlib.h>
#include <string.h>

#include "model_rt/base/arena.h"
#include "trainer/util/alloc.h"

enum { BLOCK_BYTES = 4 << 20 };

struct block {
    char *bytes;
    size_t used, room;
};

void *tape_alloc(struct tape *tape, size_t count, size_t size)
{
    const size_t bytes = mrt_round_up(count * size, 64);
    for (;; tape->current++) {
        if (tape->current == tape->block_count) {
            const size_t room = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
            APPEND(tape->blocks, tape->block_count) =
                (struct block){must_exist(aligned_alloc(64, room)), 0, room};
        }
        struct block *block = &tape->blocks[tape->current];
        if (bytes <= block->room - block->used) {
            block->used += bytes;
            return block->bytes + block->used - bytes;
        }
    }
}

void *tape_zeros(struct tape *tape, size_t count, size_t size)
{
    return memset(tape_alloc(tape, count, size), 0, count * size);
}

void tape_reset(struct tape *tape)
{
    for (size_t i = 0; i < tape->block_count; i++)
        tape->blocks[i].used = 0;
    tape->current = tape->step_count = 0;
}

void tape_free(struct tape *tape)
{
    for (size_t i = 0; i < tape->block_count; i++)
        free(tape->blocks[i].bytes);
    free(tape->blocks);
    free(tape->steps);
    *tape = (struct tape){0};
}

struct tensor *tape_constant(struct tape *tape, size_t rows, size_t cols)
{
    struct tensor *tensor = tape_alloc(tape, 1, sizeof *tensor);
    *tensor = (struct tensor){rows, cols, tape_alloc(tape, rows * cols, sizeof(real)), NULL};
    return tensor;
}

struct tensor *tape_record(struct tape *tape, struct step step, size_t rows, size_t cols)
{
    step.out = tape_constant(tape, rows, cols);
    step.out->grad = tape_alloc(tape, rows * cols, sizeof(real));
    if (tape->step_count == tape->step_room) {
        tape->step_room = 2 * tape->step_room + 64;
        tape->steps = must_resize(tape->steps, tape->step_room, sizeof step);
    }
    tape->steps[tape->step_count++] = step;
    return step.out;
}

void tape_backward(const struct tape *tape, const struct tensor *loss)
{
    for (size_t i = 0; i < tape->step_count; i++)
        memset(tape->steps[i].out->grad, 0, tensor_size(tape->steps[i].out) * sizeof(real));
    loss->grad[0] = 1;
    for (size_t i = tape->step_count; i--;)
        tape->steps[i].backward(&tape->steps[i]);
}
