/* What /metrics tells of the store. */
#ifndef TRAINER_STORE_GAUGES_H
#define TRAINER_STORE_GAUGES_H

/* A query's first column is the value, and the others are labels. */
struct store_gauge {
    const char *name, *help, *query;
};

/* Ends with a null name. */
extern const struct store_gauge store_gauges[];

#endif
