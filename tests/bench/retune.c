/* usage: bench-retune MODEL OUT [SETTING FACTOR]...
 *
 * Copies a model, with some of the settings that it carries multiplied. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "model_rt/format/file.h"

enum { MOST_NODES = 1000 };

#define SETTING(field)                                                                             \
    {                                                                                              \
#field, offsetof(struct mrt_tuning, field)                                                 \
    }

static const struct {
    const char *name;
    size_t offset;
} settings[] = {
    SETTING(fast),
    SETTING(slow),
    SETTING(slow_share[MRT_WITHOUT_JOBS]),
    SETTING(level_weight[MRT_WITHOUT_JOBS]),
    SETTING(level_weight[MRT_WITH_JOBS]),
    SETTING(level_ridge),
    SETTING(residual_ridge),
    SETTING(job_ridge),
    SETTING(drift),
};

static bool multiply(struct mrt_tuning *tuning, const char *name, float factor, struct error *err)
{
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        if (strcmp(settings[i].name, name) == 0) {
            *(float *)((char *)tuning + settings[i].offset) *= factor;
            return true;
        }
    }
    return FAIL(err, "see retune.c", "there is no setting %s", name);
}

static bool write_model(const struct mrt_file *file, const char *path, struct error *err)
{
    static struct mrt_baseline baselines[MOST_NODES];
    size_t count = 0;
    for (struct mrt_span part = {0};
         count < MOST_NODES && mrt_file_next(file, &part, &baselines[count]);)
        count++;
    const size_t size = mrt_file_write(&file->model, baselines, count, NULL);
    void *bytes = malloc(size);
    mrt_file_write(&file->model, baselines, count, bytes);
    const bool written = file_replace(path, bytes, size, 0644, err);
    free(bytes);
    return written;
}

int main(int argc, char **argv)
{
    static struct blob blob;
    static struct mrt_file file;
    struct error err = {"usage: bench-retune MODEL OUT [SETTING FACTOR]..."};
    bool fine = argc >= 3 && argc % 2 && file_read(argv[1], MRT_MAX_FILE_BYTES, &blob, &err) &&
                mrt_file_read(&file, blob.bytes, blob.size, &err);
    for (int i = 3; fine && i < argc; i += 2)
        fine = multiply(&file.model.tuning, argv[i], strtof(argv[i + 1], NULL), &err);
    if (fine && write_model(&file, argv[2], &err))
        return 0;
    fprintf(stderr, "%s\n", err.cause);
    return 1;
}
