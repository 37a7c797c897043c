/* Whose reading it is. A column or a label names a host, a device, or a passing thing such as a pod
 * or a job, and only the first two make a series. */
#ifndef TRAINER_IMPORT_IDENTITY_H
#define TRAINER_IMPORT_IDENTITY_H

#include "trainer/import/importer.h"

/* In the order of their claims to name the node. */
#define HOST_NAMES                                                                                 \
    "node nodename node_name kubernetes_node ProducerName hostname host instance component_id"

enum tag_kind {
    TAG_UNKNOWN, /* kept in the series' name, as a device is */
    TAG_HOST,
    TAG_DEVICE,
    TAG_CARD,     /* a GPU's UUID or address, which no other node shares */
    TAG_WORKLOAD, /* a pod, a job, a process */
    TAG_REMARK,   /* who scraped it, where the host stands, what the device is */
};

/* A column's cell or a label. */
struct tag {
    const char *name, *value;
    enum tag_kind kind;
    bool settled; /* by a flag */
};

enum { MAX_TAGS = 64 };

/* By the flags, or else by the name. */
struct tag identity_tag(struct importer *importer, const char *name, const char *value);

struct identity {
    char node[256];
    char labels[2 * STAGE_MAX_NAME]; /* a="1",b="2", in alphabetical order */
    bool passing;                    /* the device itself comes and goes with a pod or a login */
};

/* `node` is for want of a host's tag. With `of_gpus`, a card is taken for a GPU whatever its ID
 * looks like. Reorders the tags. */
struct identity identity_of(struct importer *importer, struct tag *tags, size_t count,
                            const char *node, bool of_gpus);

#endif
