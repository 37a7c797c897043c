/* usage: bench-jitter (allreduce | quanta) SECONDS
 * Two loads that feel any interruption, on every rank. Each prints its steps a second, for each
 * second of the wall clock. A second is counted from its half, so the agent's tick is in its
 * middle. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

enum { QUANTUM = 2000, CHECK_EVERY = 64 };

static void work(void)
{
    uint64_t state = 1;
    for (int i = 0; i < QUANTUM; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int together = argc == 3 && strcmp(argv[1], "allreduce") == 0;
    long left = argc == 3 ? strtol(argv[2], NULL, 10) : 0, steps = 0;
    for (int64_t second = 0, now; left >= 0; steps += CHECK_EVERY) {
        for (int i = 0; i < CHECK_EVERY; i++) {
            work();
            if (together)
                MPI_Allreduce(MPI_IN_PLACE, &(double){1}, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
        now = (clock_wall_ms() + SECOND_MS / 2) / SECOND_MS;
        if (together)
            MPI_Bcast(&now, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        if (now == second)
            continue;
        if (second && (!together || !rank))
            printf("%lld %ld\n", (long long)second, steps);
        left -= second != 0;
        second = now;
        steps = 0;
    }
    return MPI_Finalize();
}
