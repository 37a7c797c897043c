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

int scene_workers(void)
{
    return (count_cpus() + 1) / 2;
}

/* In case the drill is suspended. */
static unsigned most_seconds(const struct scene *scene)
{
    return (unsigned)(scene->most_ms / 1000 + 2);
}

static pid_t stress(const struct scene *scene, char *flags, struct fault *why)
{
    char seconds[24];
    struct path program;
    snprintf(seconds, sizeof seconds, "%u", most_seconds(scene));
    const char *argv[MOST_WORDS] = {program_find("stress-ng", &program) ? program.text
                                                                        : "stress-ng",
                                    "--oomable",
                                    "--timeout",
                                    seconds,
                                    "--temp-path",
                                    scene->dir};
    for (size_t count = 6; flags && count < MOST_WORDS - 1;)
        argv[count++] = strsep(&flags, " ");
    return child_run(argv, path_join(scene->dir, "log").text, why);
}

static pid_t in_child(const struct scene *scene, void (*work)(const struct scene *scene),
                      struct fault *why)
{
    const pid_t pid = child_fork(why);
    if (pid)
        return pid;
    alarm(most_seconds(scene));
    work(scene);
    _exit(EXIT_FAILURE);
}

static void talk(const struct scene *scene)
{
    link_talk(&scene->link);
}

bool scene_start_job(struct scene *scene, bool computes, bool talks, struct fault *why)
{
    char flags[64];
    snprintf(flags, sizeof flags, "--cpu %d --cpu-method matrixprod", count_cpus());
    return (!computes || (scene->computer = stress(scene, flags, why)) > 0) &&
           (!talks ||
            (link_open(&scene->link, why) && (scene->talker = in_child(scene, talk, why)) > 0));
}

bool scene_stress(struct scene *scene, struct fault *why, const char *format, ...)
{
    char flags[200];
    va_list args;
    va_start(args, format);
    vsnprintf(flags, sizeof flags, format, args);
    va_end(args);
    return (scene->culprits[scene->count++] = stress(scene, flags, why)) > 0;
}

bool scene_fork(struct scene *scene, void (*culprit)(const struct scene *scene), struct fault *why)
{
    return (scene->culprits[scene->count++] = in_child(scene, culprit, why)) > 0;
}

bool scene_goes_on(const struct scene *scene, struct fault *why)
{
    const struct path log = path_join(scene->dir, "log");
    for (size_t i = 0; i < scene->count; i++)
        if (!child_lives(scene->culprits[i], "the fault's process", log.text, why))
            return false;
    return child_lives(scene->computer, "the drill's job", log.text, why) &&
           child_lives(scene->talker, "the drill's job", log.text, why);
}

void scene_end(struct scene *scene)
{
    while (scene->count)
        child_kill(&scene->culprits[--scene->count]);
    child_kill(&scene->computer);
    child_kill(&scene->talker);
    link_close(&scene->link);
}
