/* Agglomerative clustering with complete linkage. */
#ifndef TRAINER_LEARN_CLUSTER_H
#define TRAINER_LEARN_CLUSTER_H

#include <stddef.h>

enum { CLUSTER_LEAST_MEMBERS = 3 };

/* `distances` is n x n. Each label is the index of one of its cluster's members. With a `k` of 0
 * the silhouette chooses, among the cuts that part nothing nearer than `least_gap`; if none is
 * clear, there is one cluster. Returns the number of clusters. */
size_t cluster(const float *distances, size_t n, size_t k, float least_gap, size_t *labels);

#endif
