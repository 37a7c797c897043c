/* Reads every source. It keeps the files open, and allocates only when one outgrows its room. */
#ifndef AGENT_SOURCES_SAMPLER_H
#define AGENT_SOURCES_SAMPLER_H

#include "agent/sources/source.h"

enum { SOURCE_COUNT = 8, SOURCE_REASON_CHARS = 96, SAMPLER_MAX_FILE_BYTES = 8 << 20 };

enum source_state { SOURCE_WORKING, SOURCE_ABSENT, SOURCE_FAILING };

struct source_health {
    char name[16];
    uint32_t state;                   /* enum source_state */
    char reason[SOURCE_REASON_CHARS]; /* empty while it works */
};

struct node_file {
    int fd;
    int error;         /* why it is not open */
    unsigned retry_in; /* readings */
    bool replaceable;  /* on an ordinary file system, where a rename can swap it */
};

struct sampler {
    int root_fd;
    char *text;
    size_t room;
    int64_t read_ns;
    double seconds; /* between the last two readings */
    struct node_file files[SOURCE_COUNT][SOURCE_MAX_FILES];
    struct readings readings[SOURCE_COUNT];
    struct source_health health[SOURCE_COUNT];
};

/* Fails only if `root` is not a folder that can be opened. */
bool sampler_open(struct sampler *sampler, const char *root, struct fault *why);
void sampler_close(struct sampler *sampler);

/* `steady_ns` is the time on a clock that never steps. Returns a bit for each source whose health
 * changed. */
uint32_t sampler_read(struct sampler *sampler, int64_t steady_ns);

/* The metrics from the last two readings, with NaN for what is missing. */
void sampler_frame(const struct sampler *sampler, float frame[METRIC_COUNT]);

const char *source_state_name(uint32_t state);

/* Logs the health of the sources whose bits are set. */
void sampler_log_health(const struct sampler *sampler, uint32_t changed);

#endif
