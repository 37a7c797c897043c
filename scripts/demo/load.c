/* The demo's real workload and its real fault.
 *   demo-load work        a small job: bursts of arithmetic on buffers that come and go
 *   demo-load leak MIB    leaks about 100 MiB a second, up to MIB, and holds it
 * Both end with their parent, and the leak after five minutes in any case. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "trainer/util/random.h"

enum { MIB = 1 << 20 };

static uint64_t *take_and_fill(size_t bytes, struct random *random)
{
    uint64_t *words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED) {
        perror("demo-load");
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = random_bits(random);
    return words;
}

_Noreturn static void work(struct random *random)
{
    for (;;) {
        const size_t count = (1 + random_below(random, 4)) * 8192;
        volatile uint64_t *words = take_and_fill(count * sizeof *words, random);
        for (size_t i = 0; i < 100 * count; i++)
            words[i % count] += words[(i * 7919) % count];
        munmap((void *)words, count * sizeof *words);
        usleep((useconds_t)(10000 + random_below(random, 20000)));
    }
}

_Noreturn static void leak(struct random *random, unsigned long most)
{
    for (unsigned long leaked = 0; leaked < most; leaked++) {
        take_and_fill(MIB, random);
        usleep(1000000 / 128);
    }
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    struct random random = {0};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (argc == 2 && strcmp(argv[1], "work") == 0)
        work(&random);
    alarm(300);
    if (argc == 3 && strcmp(argv[1], "leak") == 0)
        leak(&random, strtoul(argv[2], NULL, 10));
    fputs("usage: demo-load work | leak MIB\n", stderr);
    return 2;
}
