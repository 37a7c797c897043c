#include "trainer/drill/recording.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "trainer/drill/children.h"
#include "trainer/drill/json_member.h"
#include "trainer/util/alloc.h"

static struct path node_file(const struct recording *recording, const char *folder)
{
    char name[sizeof recording->node + 16];
    snprintf(name, sizeof name, "%s/%s.csv", folder, recording->node);
    return path_join(recording->dir, name);
}

bool recording_check(const char *dir, struct error *err)
{
    static const char *const parts[] = {"history", "labels", "jobs.txt"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (access(path_join(dir, parts[i]).text, F_OK) == 0)
            return FAIL(err, "give --save a new folder", "%.300s already has %s", dir, parts[i]);
    return true;
}

bool recording_start(struct recording *recording, const char *dir,
                     const struct agent_poller *poller, const char *scratch, struct error *err)
{
    char interval[32];
    snprintf(interval, sizeof interval, "%lldms", (long long)poller->interval_ms);
    snprintf(recording->node, sizeof recording->node, "%s", text_of(poller->status, "node"));
    recording->dir = dir;
    recording->log = path_join(scratch, "recorder.log");
    const struct path history = node_file(recording, "history");
    const char *const argv[] = {poller->program, "record", "--interval", interval, "--count",
                                "2000000000",    "-o",     history.text, NULL};
    return file_make_dirs(path_join(dir, "history").text, 0755, err) &&
           file_make_dirs(path_join(dir, "labels").text, 0755, err) &&
           (recording->recorder = child_run(argv, recording->log.text, err)) > 0;
}

void recording_note(struct recording *recording, enum span_kind kind, int64_t start_ms)
{
    if (recording->recorder > 0)
        APPEND(recording->spans, recording->count) = (struct span){kind, start_ms, clock_wall_ms()};
}

/* A sample tells of the interval before its time. */
static int label_at(const struct recording *recording, int64_t time_ms)
{
    for (const struct span *span = recording->spans; span < recording->spans + recording->count;
         span++)
        if (span->kind != SPAN_JOB && time_ms > span->start_ms && time_ms <= span->end_ms)
            return span->kind == SPAN_FAULT ? 1 : -1;
    return 0;
}

static bool close_whole(FILE *file, const char *path, struct error *err)
{
    const bool written = !ferror(file);
    return (fclose(file) == 0 && written) || FAIL_FILE(err, "write", path);
}

static bool write_labels(const struct recording *recording, struct error *err)
{
    const struct path from = node_file(recording, "history"), to = node_file(recording, "labels");
    FILE *history = fopen(from.text, "re"), *labels = history ? fopen(to.text, "we") : NULL;
    if (!labels) {
        file_error(err, "open", history ? to.text : from.text);
        if (history)
            fclose(history);
        return false;
    }
    char *line = NULL, *end;
    fputs("timestamp,label\n", labels);
    for (size_t room = 0; getline(&line, &room, history) > 0;) {
        const int64_t time_ms = llround(1e3 * strtod(line, &end));
        if (end != line)
            fprintf(labels, "%.*s,%d\n", (int)(end - line), line, label_at(recording, time_ms));
    }
    free(line);
    fclose(history);
    return close_whole(labels, to.text, err);
}

static bool write_jobs(const struct recording *recording, struct error *err)
{
    const struct path path = path_join(recording->dir, "jobs.txt");
    FILE *jobs = NULL;
    for (size_t i = 0, id = 1; i < recording->count; i++) {
        const struct span *span = &recording->spans[i];
        if (span->kind != SPAN_JOB)
            continue;
        if (!jobs && !(jobs = fopen(path.text, "we")))
            return FAIL_FILE(err, "write", path.text);
        fprintf(jobs, "%s%zu|%s|%.3f|%.3f\n", id == 1 ? "JobID|NodeList|Start|End\n" : "", id,
                recording->node, (double)span->start_ms / 1e3, (double)span->end_ms / 1e3);
        id++;
    }
    return !jobs || close_whole(jobs, path.text, err);
}

bool recording_finish(struct recording *recording, struct error *err)
{
    if (recording->recorder < 1)
        return true;
    bool ok = child_lives(recording->recorder, "the recorder", recording->log.text, err);
    child_kill(&recording->recorder);
    ok = ok && write_labels(recording, err) && write_jobs(recording, err);
    free(recording->spans);
    return ok;
}
