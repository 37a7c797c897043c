/* Judges a replay's scores and alerts against labels. Nothing is point-adjusted. */
#ifndef TRAINER_REPLAY_JUDGE_H
#define TRAINER_REPLAY_JUDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct judged_row {
    int64_t time_ms;
    int label;    /* 1 anomalous, 0 healthy, -1 not scored */
    double score; /* -infinity if there is none */
    bool alert;
    bool notice; /* the alert is no more than one */
};

/* Starts zeroed. */
struct tally {
    size_t ranked_nodes;
    double average_precision, best_f1; /* summed over those nodes */
    size_t intervals, right, wrong, false_alerts, healthy;
    float *delays; /* one for each interval that was caught; the caller frees them */
    size_t caught;

    /* What would reach an operator, for whom a notice is no alert. */
    size_t opened_in_faults, opened_in_health, warned;
    double healthy_days;
};

/* One node's rows, in time order. Reorders them. */
void judge_node(struct tally *tally, struct judged_row *rows, size_t count);

enum { JUDGE_FIGURES = 7 };

struct figure {
    const char *name;
    double value;
};

/* Each returns how many it gives. The first needs a ranked node, and the second a healthy day. */
size_t judge_figures(struct tally *tally, struct figure figures[JUDGE_FIGURES]);
size_t judge_for_operator(const struct tally *tally, struct figure figures[JUDGE_FIGURES]);

#endif
