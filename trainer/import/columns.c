#include "trainer/import/columns.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/text.h"
#include "trainer/import/numbers.h"
#include "trainer/import/siblings.h"
#include "trainer/util/alloc.h"

/* Numbers that are no readings. */
static const char id_names[] = "Time_usec DT DT_usec component_id job job_id jobid slurm_job_id "
                               "app_id pid uid index pci.* *_version";
static const char answer_names[] = "label labels *_label anomaly is_anomaly";
static const char influx_names[] = "result table _start _stop";
static const char nvidia_smi_names[] =
    "utilization.gpu* utilization.memory* memory.used?[[]* memory.free?[[]* temperature.gpu "
    "temperature.memory power.draw* clocks.* clocks_*_reasons.* ecc.errors.* pci.bus_id";

bool column_is_bookkeeping(const struct layout *layout, size_t column)
{
    const char *name = layout_name(layout, column);
    return column == layout->time_column || column == layout->date_column || !*name ||
           glob_place(HOST_NAMES, name) || glob_place(id_names, name) ||
           glob_place(answer_names, name);
}

struct cell_copy table_cell(const struct table *table, const struct row *row, size_t column)
{
    struct cell_copy copy;
    const char *cell = row_cell(row, column), *unit = table->columns[column].unit;
    size_t length = strlen(cell);
    if (*unit && length > strlen(unit) && strcmp(cell + length - strlen(unit), unit) == 0)
        for (length -= strlen(unit); length && cell[length - 1] == ' ';)
            length--;
    snprintf(copy.text, sizeof copy.text, "%.*s", (int)length, cell);
    return copy;
}

struct judge {
    struct table *table;
    struct importer *importer;
    const struct head *head;
};

/* "12 ms" is a number that cannot be read, which deserves an error. A date, a version, an address
 * or a mask is a word. */
static bool holds_words(const struct judge *j, size_t column)
{
    bool words = false;
    for (size_t i = 0; i < j->head->count; i++) {
        const struct cell_copy cell = table_cell(j->table, &j->head->rows[i], column);
        double number;
        if (number_parse(cell.text, '.', &number) || number_parse(cell.text, ',', &number))
            return false;
        words |=
            !number_is_missing(cell.text) && (!strspn(cell.text, "0123456789+-.$") ||
                                              glob_place("*:* *.*.* ?*-*-* */*/* 0x*", cell.text));
    }
    return words;
}

static bool holds_indices(const struct judge *j, size_t column)
{
    for (size_t i = 0; i < j->head->count; i++)
        if (!number_is_index(row_cell(&j->head->rows[i], column)))
            return false;
    return j->head->count != 0;
}

static const char *first_cell(const struct judge *j, size_t column)
{
    return j->head->count ? row_cell(j->head->rows, column) : "";
}

static void find_form(const struct judge *j)
{
    struct table *table = j->table;
    const struct layout *layout = table->layout;
    table->measurement = layout_column(layout, "_measurement iox::measurement");
    if (layout_column(layout, "name") == 0 && /* InfluxDB 1, whose times are nanoseconds */
        (layout_column(layout, "tags") == 1 ||
         (layout->time_column == 1 && strspn(first_cell(j, 1), "0123456789") == 19)))
        table->measurement = 0;
    table->is_influx = table->measurement != NO_COLUMN ||
                       layout_column(layout, "_field _value") != NO_COLUMN ||
                       (layout_column(layout, "_time") != NO_COLUMN &&
                        layout_column(layout, "table") != NO_COLUMN);
    table->value = layout_column(layout, "_value value");
    table->field = layout_column(layout, "_field __name__ metric metric_name variable name sensor");
    if (table->value == NO_COLUMN || table->field == NO_COLUMN ||
        table->field == table->measurement || !holds_words(j, table->field) ||
        identity_tag(j->importer, layout_name(layout, table->field), "").settled)
        table->field = NO_COLUMN;
    for (size_t i = 0; i < layout->columns; i++) {
        const char *name = layout->names[i], *unit = strstr(name, " [");
        table->is_nvidia_smi |= glob_place(nvidia_smi_names, name) != 0;
        if (unit)
            snprintf(table->columns[i].unit, sizeof table->columns[i].unit, "%.*s",
                     (int)strcspn(unit + 2, "]"), unit + 2);
    }
}

/* Whether a column with a host's name is one. `instance` may be a device, as in PCP. A numbered
 * `node` beside a host's name is NUMA's. */
static enum tag_kind check_host(const struct judge *j, size_t column)
{
    const struct layout *layout = j->table->layout;
    const char *name = layout_name(layout, column);
    if (strcasecmp(name, "instance") == 0 && j->table->field == NO_COLUMN &&
        !text_to_endpoint(first_cell(j, column), &(struct endpoint){.port = 0}))
        return TAG_UNKNOWN;
    return strcasecmp(name, "node") == 0 && holds_indices(j, column) &&
                   layout_column(layout, "nodename ProducerName hostname host") != NO_COLUMN
               ? TAG_DEVICE
               : TAG_HOST;
}

/* What a column is for certain. Those that may yet tell rows apart are COLUMN_NONE or, if they are
 * numbers, COLUMN_METRIC. */
static enum column_use first_use(const struct judge *j, size_t column, bool grouped)
{
    const struct table *table = j->table;
    struct tag *tag = &table->columns[column].tag;
    const char *name = layout_name(table->layout, column);
    *tag = (struct tag){name, .kind = TAG_REMARK};
    if (column == table->layout->time_column || column == table->layout->date_column ||
        column == table->measurement || column == table->field || !*name ||
        (table->is_influx && glob_place(influx_names, name)) || glob_place("[[]*]Name", name))
        return COLUMN_NONE;
    if (column == table->value && (table->is_influx || table->field != NO_COLUMN))
        return COLUMN_METRIC;
    if (table->is_influx && strcasecmp(name, "tags") == 0)
        return COLUMN_TAG_LIST;

    *tag = identity_tag(j->importer, name, "");
    if (tag->settled)
        return tag->kind == TAG_REMARK ? COLUMN_NONE : COLUMN_TAG;
    if (tag->kind == TAG_HOST)
        tag->kind = check_host(j, column);
    const bool is_gpu = glob_place("gpu_id gpu_index minor_number", name) ||
                        (table->is_nvidia_smi && strcasecmp(name, "index") == 0);
    tag->name = is_gpu ? "gpu" : name;
    const bool words = holds_words(j, column), is_long = table->field != NO_COLUMN;
    if (tag->kind == TAG_HOST || grouped || (table->is_influx && is_long) ||
        (tag->kind == TAG_CARD && (words || table->is_nvidia_smi)) ||
        (tag->kind == TAG_DEVICE && (is_long || is_gpu || (words && table->is_influx))))
        return COLUMN_TAG;
    return words || column_is_bookkeeping(table->layout, column) ? COLUMN_NONE : COLUMN_METRIC;
}

static bool has_tag(const struct table *table, enum tag_kind kind)
{
    for (size_t i = 0; i < table->layout->columns; i++)
        if (table->columns[i].use == COLUMN_TAG && table->columns[i].tag.kind == kind)
            return true;
    return false;
}

/* `cpu` may be a reading or a core's number, and `gpu` a model's name. It is a device if it tells
 * rows of one time apart. Names come before numbers, since they are the surer. */
static void find_devices(const struct judge *j)
{
    struct table *table = j->table;
    for (int numbers = 0; numbers <= 1; numbers++) {
        for (size_t i = 0; i < table->layout->columns; i++) {
            struct table_column *column = &table->columns[i];
            if (column->use != COLUMN_TAG && column->tag.kind == TAG_DEVICE &&
                (numbers ? holds_indices(j, i) : holds_words(j, i)) &&
                siblings_in(table, j->head, i) == SIBLINGS_FEW)
                column->use = COLUMN_TAG;
        }
    }
}

/* Says what became of a column that is not read, and fails if the rows cannot do without it. */
static bool explain(const struct judge *j, size_t i, struct error *err)
{
    const struct table *table = j->table;
    const struct tag *tag = &table->columns[i].tag;
    if (tag->kind != TAG_UNKNOWN || importer_excludes(j->importer, tag->name))
        return true;
    const bool words = holds_words(j, i);
    if (words && siblings_in(table, j->head, i) != SIBLINGS_NONE)
        return FAIL(
            err, "say what it names with --node-column or --device-column, or else --exclude it",
            "%.200s has rows of one time that differ in column %.64s", table->path, tag->name);
    const bool answers = glob_place(answer_names, tag->name) != 0;
    if ((words || answers) && importer_is_news(j->importer, tag->name))
        log_line("warning: %s: column %s holds %s, and is left out", table->path, tag->name,
                 answers ? "labels" : "text");
    return true;
}

/* A row for each process or job says nothing of the node as a whole. */
static void leave_out_workloads(const struct judge *j)
{
    struct table *table = j->table;
    const char *name = NULL;
    for (size_t i = 0; !name && i < table->layout->columns; i++)
        if (table->columns[i].use == COLUMN_NONE && table->columns[i].tag.kind == TAG_WORKLOAD &&
            !has_tag(table, TAG_DEVICE) && siblings_in(table, j->head, i) != SIBLINGS_NONE)
            name = table->columns[i].tag.name;
    if (name && importer_is_news(j->importer, name))
        log_line(
            "warning: left out %s and its like, whose rows are about each %s and not the node; "
            "sum them, or give --device-column %s",
            table->path, name, name);
    for (size_t i = 0; name && i < table->layout->columns; i++)
        table->columns[i].use = COLUMN_NONE;
}

bool table_open(struct table *table, struct importer *importer, const char *path,
                const struct layout *layout, const struct head *head, const struct row *group,
                struct error *err)
{
    const struct judge j = {table, importer, head};
    *table = (struct table){path, layout};
    NEW(table->columns, layout->columns);
    find_form(&j);
    for (size_t i = 0; i < layout->columns; i++)
        table->columns[i].use = first_use(&j, i, group && strcmp(row_cell(group, i), "true") == 0);
    find_devices(&j);
    if (table->is_nvidia_smi && !has_tag(table, TAG_DEVICE) && !has_tag(table, TAG_CARD) &&
        siblings_in(table, head, NO_COLUMN) != SIBLINGS_NONE)
        return FAIL(err, "add index to --query-gpu, or name such a column with --device-column",
                    "%.300s has a row for each GPU, and no column that tells them apart", path);
    size_t tags = 0;
    for (size_t i = 0; i < layout->columns; i++) {
        if (table->columns[i].use == COLUMN_NONE && !explain(&j, i, err))
            return false;
        tags += table->columns[i].use >= COLUMN_TAG;
    }
    leave_out_workloads(&j);
    table->has_tags = tags != 0;
    return tags <= MAX_TAGS || FAIL(err, "leave some out with --exclude",
                                    "%.300s has over %d columns of tags", path, MAX_TAGS);
}

void table_free(struct table *table)
{
    free(table->columns);
    *table = (struct table){0};
}
