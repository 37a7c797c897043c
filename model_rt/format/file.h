/* A model file: the shared part, then a baseline for each node that training saw enough of. */
#ifndef MODEL_RT_FORMAT_FILE_H
#define MODEL_RT_FORMAT_FILE_H

#include "model_rt/format/baseline.h"

enum { MRT_MAX_FILE_BYTES = 1 << 30 };

struct mrt_span {
    const uint8_t *bytes;
    size_t size;
};

/* Points into the bytes that it was read from. */
struct mrt_file {
    struct mrt_model model;
    struct mrt_span shared;    /* the part that `model` came from */
    struct mrt_span baselines; /* their parts, one after another */
};

/* Checks every part. */
bool mrt_file_read(struct mrt_file *file, const void *bytes, size_t size, struct error *err);

/* Steps through the baselines. Start with `part` zeroed; false after the last. */
bool mrt_file_next(const struct mrt_file *file, struct mrt_span *part,
                   struct mrt_baseline *baseline);

/* Returns the node's part, which is empty if it has none. */
struct mrt_span mrt_file_find(const struct mrt_file *file, const char *node,
                              struct mrt_baseline *baseline);

/* Returns the file's size. With a null `out` it only measures. */
size_t mrt_file_write(const struct mrt_model *model, const struct mrt_baseline *baselines,
                      size_t count, void *out);

#endif
