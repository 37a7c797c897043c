/* Asks the driver about one GPU. */
#ifndef AGENT_NVML_QUERY_H
#define AGENT_NVML_QUERY_H

#include "agent/nvml/library.h"
#include "proto/gpu_columns.h"

/* A cell is a value in its column's unit, or the error that stands for it. */
struct cells {
    nvmlReturn_t errors[GPU_COLUMN_COUNT];
    double values[GPU_COLUMN_COUNT];
};

static inline void cells_put(struct cells *cells, enum gpu_field field, nvmlReturn_t error,
                             double value)
{
    cells->errors[field] = error;
    cells->values[field] = value;
}

/* Adds up the fields' values. Fails if any of them does. */
nvmlReturn_t query_fields(nvmlDevice_t device, nvmlFieldValue_t *fields, int count, double *sum);

/* What moves with the load. */
void query_load(nvmlDevice_t device, struct cells *cells);

/* Errors and settings, which seldom change and cost more to ask for. */
void query_health(nvmlDevice_t device, struct cells *cells);

#endif
