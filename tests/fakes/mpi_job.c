/* usage: mpi-job FOLDER
 * A real MPI job of steps that end in an allreduce. Each rank stands for a node: it writes its own
 * processor time, as the kernel counts it, to FOLDER/RANK/proc/stat. While FOLDER/RANK/slow exists
 * its work takes four times as long, as at a lower clock. It ends once FOLDER/run is gone. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORK_US = 3000, PAUSE_US = 12000, POLL_US = 1000, MOST_STEPS = 20000 };

static long long microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Sleeps while it waits, so that only work counts as processor time. */
static int all_agree(int mine)
{
    int all, done = 0;
    MPI_Request request;
    MPI_Iallreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD, &request);
    while (MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(POLL_US);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return all;
}

int main(int argc, char **argv)
{
    int rank;
    char stat[64], slow[64], line[128];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(stat, sizeof stat, "%d/proc/stat", rank);
    snprintf(slow, sizeof slow, "%d/slow", rank);
    const int fd = argc == 2 && chdir(argv[1]) == 0 ? open(stat, O_WRONLY | O_TRUNC) : -1;
    const long long start = microseconds(CLOCK_MONOTONIC);
    long long worked = 0;
    for (int step = 0; step < MOST_STEPS && all_agree(fd >= 0 && access("run", F_OK) == 0);
         step++) {
        const long long before = microseconds(CLOCK_THREAD_CPUTIME_ID);
        const long long due = before + (access(slow, F_OK) == 0 ? 4 * WORK_US : WORK_US);
        while (microseconds(CLOCK_THREAD_CPUTIME_ID) < due)
            continue;
        worked += microseconds(CLOCK_THREAD_CPUTIME_ID) - before;
        const long long idle = microseconds(CLOCK_MONOTONIC) - start - worked;
        const int length =
            snprintf(line, sizeof line,
                     "cpu  %012lld 0 0 %012lld 0 0 0 0\ncpu0 %012lld 0 0 %012lld 0 0 0 0\n", worked,
                     idle, worked, idle);
        if (pwrite(fd, line, (size_t)length, 0) != length)
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        usleep(PAUSE_US);
    }
    return MPI_Finalize();
}
