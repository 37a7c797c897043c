#include "trainer/import/identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "trainer/import/numbers.h"

static const struct {
    enum tag_kind kind;
    const char *names;
} kinds[] = {
    {TAG_HOST, HOST_NAMES},
    {TAG_DEVICE, "gpu gpu_id gpu_index minor_number index card cpu core socket package numa "
                 "numa_node device dev disk iface interface nic hca port mountpoint mount "
                 "filesystem fstype fs_name sensor chip fan psu mode"},
    {TAG_CARD, "uuid gpu_uuid pci_bus_id pci.bus_id gpu_bus_id serial gpu_serial"},
    {TAG_WORKLOAD,
     "pod pod_name pod_uid namespace container container_name container_id image "
     "exported_* hpc_job jobid job_id job_name slurm_job* slurmjobid step task app_id "
     "user username uid account pid process_name cgroup"},
    {TAG_REMARK, "__name__ job cluster endpoint service prometheus prometheus_replica replica "
                 "kubernetes_* app app_kubernetes_io_* helm_sh_chart controller_revision_hash "
                 "pod_template_* metrics_path rack room datacenter dc site region env environment "
                 "partition modelName gpu_name pci.* *_version DCGM_FI_* err_code err_msg pstate "
                 "compute_mode"},
};

static const char passing_devices[] = "veth* cali* lxc* /var/lib/kubelet/* /var/lib/docker/* "
                                      "/run/containerd/* /run/user/*";

struct tag identity_tag(struct importer *importer, const char *name, const char *value)
{
    const char *node_column = importer->hints->node_column;
    if (node_column && strcasecmp(name, node_column) == 0) {
        importer->found_node_column = true;
        return (struct tag){name, value, TAG_HOST, true};
    }
    if (globs_match(&importer->device_columns, name))
        return (struct tag){name, value, TAG_DEVICE, true};
    /* Only by its very name: gpu* is meant for metrics, and must not merge the GPUs. */
    if (globs_name(&importer->exclude, name))
        return (struct tag){name, value, TAG_REMARK, true};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (glob_place(kinds[i].names, name))
            return (struct tag){name, value, kinds[i].kind};
    return (struct tag){name, value, TAG_UNKNOWN};
}

static const struct tag *find_host(const struct tag *tags, size_t count)
{
    const struct tag *host = NULL;
    for (const struct tag *tag = tags; tag < tags + count; tag++)
        if (tag->kind == TAG_HOST && !(host && host->settled) &&
            (!host || tag->settled || !*host->value ||
             (*tag->value &&
              glob_place(HOST_NAMES, tag->name) < glob_place(HOST_NAMES, host->name))))
            host = tag;
    return host;
}

/* Models are shared among nodes, so a GPU goes by its place on its node: the order of coming. */
static json_int_t number_card(struct importer *importer, const char *node, const char *id)
{
    json_t *cards = json_object_get(importer->cards, node);
    if (!cards)
        json_object_set_new_nocheck(importer->cards, node, cards = json_object());
    if (!json_object_get(cards, id))
        json_object_set_new_nocheck(cards, id, json_integer((json_int_t)json_object_size(cards)));
    return json_integer_value(json_object_get(cards, id));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct tag *)a)->name, ((const struct tag *)b)->name);
}

struct identity identity_of(struct importer *importer, struct tag *tags, size_t count,
                            const char *node, bool of_gpus)
{
    struct identity identity = {.passing = false};
    const struct tag *host = find_host(tags, count);
    snprintf(identity.node, sizeof identity.node, "%s", host ? host->value : node);

    struct tag *card = NULL;
    bool has_device = false;
    for (struct tag *tag = tags; tag < tags + count; tag++) {
        card = !card && tag->kind == TAG_CARD && *tag->value ? tag : card;
        of_gpus |= tag->kind == TAG_CARD && strncmp(tag->value, "GPU-", 4) == 0;
        has_device |= tag->kind == TAG_DEVICE && *tag->value;
    }
    char number[24];
    if (card && of_gpus && !has_device) {
        snprintf(number, sizeof number, "%lld", number_card(importer, identity.node, card->value));
        *card = (struct tag){"gpu", number, TAG_DEVICE};
    }
    for (struct tag *tag = tags; of_gpus && tag < tags + count; tag++) {
        if (strcasecmp(tag->name, "index") == 0)
            tag->name = "gpu";
        else if (strcasecmp(tag->name, "name") == 0 && !tag->settled) /* the product's */
            tag->kind = TAG_REMARK;
    }

    struct text labels = TEXT_IN(identity.labels);
    qsort(tags, count, sizeof *tags, by_name);
    for (const struct tag *tag = tags; tag < tags + count; tag++) {
        if ((tag->kind != TAG_DEVICE && tag->kind != TAG_UNKNOWN) || !*tag->value)
            continue;
        const bool is_index = tag->kind == TAG_DEVICE && number_is_index(tag->value);
        text_add(&labels, "%s%s=\"%.*s\"", labels.length ? "," : "", tag->name,
                 (int)strcspn(tag->value, is_index ? "." : ""), tag->value);
        identity.passing |=
            tag->kind == TAG_DEVICE && !tag->settled && glob_place(passing_devices, tag->value);
    }
    return identity;
}
