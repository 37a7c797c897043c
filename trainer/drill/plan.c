#include "trainer/drill/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/options.h"
#include "common/text.h"
#include "trainer/drill/children.h"
#include "trainer/util/alloc.h"

#define SEE_THE_LIST "see `picket drill --list`"

enum { USUAL_MEMORY_MIB = 4096 };

/* False if it is there already. */
static bool join(struct round *round, const struct drill *drill)
{
    for (size_t i = 0; i < round->count; i++)
        if (round->faults[i] == drill)
            return false;
    const size_t length = strlen(round->name);
    snprintf(round->name + length, sizeof round->name - length, "%s%s", length ? "+" : "",
             drill->name);
    round->faults[round->count++] = drill;
    round->traits |= drill->traits;
    round->real |= !drill->stage;
    round->staged |= drill->stage != NULL;
    return true;
}

static const struct drill *find(const char *name, struct error *err)
{
    const struct drill *nearest = drills;
    for (const struct drill *drill = drills; drill < drills + DRILL_COUNT; drill++)
        if (option_distance(name, drill->name) < option_distance(name, nearest->name))
            nearest = drill;
    if (option_distance(name, nearest->name) == 0)
        return nearest;
    error_set(err, SEE_THE_LIST, "there is no drill \"%s\" (did you mean %s?)", name,
              nearest->name);
    return NULL;
}

static bool add_round(struct plan *plan, const char *words, struct error *err)
{
    struct round round = {0};
    do {
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(words, "+"), words);
        const struct drill *drill = find(name, err);
        if (!drill)
            return false;
        if (!join(&round, drill))
            return FAIL(err, "name it once", "%s cannot be combined with itself", drill->name);
        join(&plan->whole, drill);
        words += strcspn(words, "+");
    } while (*words++);
    if (plan->count == PLAN_MOST_ROUNDS)
        return FAIL(err, "run fewer at a time", "there are over %d drills", PLAN_MOST_ROUNDS);
    APPEND(plan->rounds, plan->count) = round;
    return true;
}

bool plan_add(struct plan *plan, const char *words, struct error *err)
{
    const bool all = strcmp(words, "all") == 0, real = all || strcmp(words, "real") == 0,
               staged = all || strcmp(words, "staged") == 0;
    for (const struct drill *drill = drills; drill < drills + DRILL_COUNT; drill++)
        if ((drill->stage ? staged : real) && !add_round(plan, drill->name, err))
            return false;
    return real || staged || add_round(plan, words, err);
}

/* Negative if the kernel does not say. */
static int64_t available_mib(void)
{
    static const char key[] = "MemAvailable:";
    char line[128];
    int64_t mib = -1;
    FILE *file = fopen("/proc/meminfo", "re");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, key, sizeof key - 1) == 0)
            mib = strtoll(line + sizeof key - 1, NULL, 10) / 1024;
    if (file)
        fclose(file);
    return mib;
}

static bool fit_memory(struct plan *plan, struct error *err)
{
    const int64_t available = available_mib();
    if (available < 0)
        return FAIL(err, "leave the memory drills out", "/proc/meminfo has no MemAvailable");
    if (!plan->memory_mib)
        plan->memory_mib = available / 4 < USUAL_MEMORY_MIB ? available / 4 : USUAL_MEMORY_MIB;
    return plan->memory_mib <= available / 2 ||
           FAIL(err, "give a smaller --memory", "%lld MiB is over half of the %lld MiB available",
                (long long)plan->memory_mib, (long long)available);
}

static bool fit_disk(const struct plan *plan, struct error *err)
{
    struct statvfs disk;
    if (statvfs(plan->scratch, &disk) != 0)
        return FAIL_FILE(err, "use the scratch folder", plan->scratch);
    const int64_t free_mib = (int64_t)(disk.f_bavail * disk.f_frsize >> 20);
    return plan->disk_mib <= free_mib / 2 ||
           FAIL(err, "give a smaller --disk, or another --scratch",
                "%lld MiB is over half of the %lld MiB free in %.200s", (long long)plan->disk_mib,
                (long long)free_mib, plan->scratch);
}

static bool has(const char *program, const char *package, struct error *err)
{
    return program_find(program, &(struct path){0}) ||
           FAIL(err, "install it, or name drills that do without", "there is no %s (package %s)",
                program, package);
}

bool plan_fit(struct plan *plan, struct error *err)
{
    const unsigned traits = plan->whole.traits;
    if (traits & USES_LINK && geteuid() != 0)
        return FAIL(err, "run this as root, or name other drills",
                    "the network drills make a namespace, which needs root");
    return (!(traits & USES_STRESS) || has("stress-ng", "stress-ng", err)) &&
           (!(traits & USES_LINK) || (has("ip", "iproute2", err) && has("nft", "nftables", err))) &&
           (!(traits & USES_MEMORY) || fit_memory(plan, err)) &&
           (!(traits & USES_DISK) || fit_disk(plan, err));
}

void plan_tell(const struct plan *plan, const char *node)
{
    char time[32];
    struct text out = TEXT_IN(time);
    text_add_duration(&out, plan->most_ms);
    fprintf(stderr, plan->control ? "These run with their faults left out:\n"
                                  : "These faults will be injected:\n");
    for (size_t i = 0; i < plan->whole.count; i++) {
        const struct drill *drill = plan->whole.faults[i];
        fprintf(stderr, "  %-18s on %s: %s\n", drill->name, drill->stage ? "a fake node" : node,
                drill->what);
    }
    fprintf(stderr, "It takes at most %s", time);
    if (plan->whole.traits & USES_MEMORY)
        fprintf(stderr, ", %lld MiB of memory", (long long)plan->memory_mib);
    if (plan->whole.traits & USES_DISK)
        fprintf(stderr, ", %lld MiB in %s", (long long)plan->disk_mib, plan->scratch);
    fprintf(stderr, plan->whole.traits & USES_LINK ? ", and a virtual interface.\n" : ".\n");
}
