#include "trainer/drill/workload.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trainer/drill/children.h"

enum { MOST_WORDS = 24 };

static int count_cpus(void)
{
    cpu_set_t allowed;
    const long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)cpus;
}

int workload_workers(void)
{
    return (count_cpus() + 1) / 2;
}

/* In case the drill is suspended. */
static unsigned most_seconds(const struct workload *workload)
{
    return (unsigned)(workload->most_ms / 1000 + 2);
}

static pid_t stress(const struct workload *workload, char *flags, struct error *err)
{
    char seconds[24];
    struct path program;
    snprintf(seconds, sizeof seconds, "%u", most_seconds(workload));
    const char *argv[MOST_WORDS] = {program_find("stress-ng", &program) ? program.text
                                                                        : "stress-ng",
                                    "--oomable",
                                    "--timeout",
                                    seconds,
                                    "--temp-path",
                                    workload->dir};
    for (size_t count = 6; flags && count < MOST_WORDS - 1;)
        argv[count++] = strsep(&flags, " ");
    return child_run(argv, path_join(workload->dir, "log").text, err);
}

static pid_t in_child(const struct workload *workload,
                      void (*work)(const struct workload *workload), struct error *err)
{
    const pid_t pid = child_fork(err);
    if (pid)
        return pid;
    alarm(most_seconds(workload));
    work(workload);
    _exit(EXIT_FAILURE);
}

static void talk(const struct workload *workload)
{
    link_talk(&workload->link);
}

bool workload_start_job(struct workload *workload, bool computes, bool talks, struct error *err)
{
    char flags[64];
    snprintf(flags, sizeof flags, "--cpu %d --cpu-method matrixprod", count_cpus());
    return (!computes || (workload->computer = stress(workload, flags, err)) > 0) &&
           (!talks || (link_open(&workload->link, err) &&
                       (workload->talker = in_child(workload, talk, err)) > 0));
}

bool workload_stress(struct workload *workload, struct error *err, const char *format, ...)
{
    char flags[200];
    va_list args;
    va_start(args, format);
    vsnprintf(flags, sizeof flags, format, args);
    va_end(args);
    return (workload->injectors[workload->count++] = stress(workload, flags, err)) > 0;
}

bool workload_fork(struct workload *workload, void (*injector)(const struct workload *workload),
                   struct error *err)
{
    return (workload->injectors[workload->count++] = in_child(workload, injector, err)) > 0;
}

bool workload_goes_on(const struct workload *workload, struct error *err)
{
    const struct path log = path_join(workload->dir, "log");
    for (size_t i = 0; i < workload->count; i++)
        if (!child_lives(workload->injectors[i], "the fault's process", log.text, err))
            return false;
    return child_lives(workload->computer, "the drill's job", log.text, err) &&
           child_lives(workload->talker, "the drill's job", log.text, err);
}

void workload_end(struct workload *workload)
{
    while (workload->count)
        child_kill(&workload->injectors[--workload->count]);
    child_kill(&workload->computer);
    child_kill(&workload->talker);
    link_close(&workload->link);
}
