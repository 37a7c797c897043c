#include "trainer/import/sadf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "trainer/import/identity.h"
#include "trainer/import/input.h"
#include "trainer/import/numbers.h"
#include "trainer/util/alloc.h"

/* With -h, this ends the columns that a row repeats for each device. It does not say how often, and
 * is left out on a machine with one such device. */
#define REPEATS "[...]"

enum { HOST, INTERVAL, TIME, FIRST_COLUMN };

enum key_form {
    KEY_NUMBER, /* rising along the row */
    KEY_NAME,
    KEY_INTERRUPT, /* followed by a value for each CPU that was asked for */
    KEY_USB,       /* an inventory, which is passed over */
};

/* The first and last columns of each report that has a row for each device. */
static const struct key {
    const char *column, *last, *label;
    enum key_form form;
} keys[] = {
    {"CPU", "%idle blg_len MHz wghMHz", "cpu"},
    {"TTY", "ovrun/s", "tty"},
    {"FAN", "drpm", "fan"},
    {"TEMP", "%temp", "sensor"},
    {"IN", "%in", "sensor"},
    {"BAT", "status", "battery"},
    {"DEV", "%util", "dev", KEY_NAME},
    {"IFACE", "%ifutil txfifo/s", "iface", KEY_NAME},
    {"FILESYSTEM", "%Iused", "filesystem", KEY_NAME},
    {"MOUNTPOINT", "%Iused", "mountpoint", KEY_NAME},
    {"FCHOST", "fch_txw/s", "fchost", KEY_NAME},
    {"INTR", "CPU? intr/s", "intr", KEY_INTERRUPT},
    {"manufact", "maxpower", "usb", KEY_USB},
    {"BUS", "product", "usb", KEY_USB},
};

/* Disks and interfaces have as many columns, so side by side only their names part them. */
static const char interfaces[] = "lo eth* en* em[0-9]* p[0-9]*p* ib* hsn* bond* team* br* wl* "
                                 "veth* docker* virbr* vlan* tun* tap*";

/* Columns of the header: a device's, or some of the node's own. */
struct section {
    const struct key *key; /* null for the node's own */
    size_t first, count;   /* without the key */
};

/* A section's cells in a row. */
struct item {
    const struct section *section;
    size_t first;
};

struct import {
    struct importer *importer;
    struct layout *layout;
    struct time_reader times;
    char **names;
    size_t name_count;
    struct section *sections;
    size_t section_count;
    struct item *items; /* of the row in hand */
    size_t item_count;
};

bool sadf_wrote(const struct layout *layout)
{
    return layout_column(layout, "hostname") == HOST &&
           layout_column(layout, "interval") == INTERVAL && layout->time_column == TIME;
}

static const struct key *find_key(const char *column)
{
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (strcasecmp(column, keys[i].column) == 0)
            return &keys[i];
    return NULL;
}

static void forget_header(struct import *import)
{
    for (size_t i = 0; i < import->name_count; i++)
        free(import->names[i]);
    free(import->names);
    free(import->sections);
    import->names = NULL;
    import->sections = NULL;
    import->name_count = import->section_count = 0;
}

/* NFS and TCP each have a retrans/s. */
static const char *metric_name(const char *column, const char *before)
{
    if (strcmp(column, "retrans/s") == 0 && strcmp(before, "estres/s") == 0)
        return "tcp_retrans/s";
    return strcmp(column, "CPU*") == 0 ? "intr/s" : column;
}

static void read_header(struct import *import)
{
    const struct layout *layout = import->layout;
    struct section *open = NULL;
    forget_header(import);
    for (size_t i = FIRST_COLUMN; i < layout->columns; i++) {
        const char *cell = layout->names[i], *end = strstr(cell, REPEATS);
        const struct key *key = open && open->key ? NULL : find_key(cell);
        if (key || !open) {
            open = &APPEND(import->sections, import->section_count);
            *open = (struct section){key, import->name_count};
        }
        if (key)
            continue;
        char *column = must_exist(strndup(cell, end ? (size_t)(end - cell) : strlen(cell)));
        APPEND(import->names, import->name_count) =
            must_copy(metric_name(column, layout->names[i - 1]));
        free(column);
        open->count++;
        open = end || (open->key && glob_place(open->key->last, cell)) ? NULL : open;
    }
}

/* sadf follows the locale, and never groups thousands. */
static bool read_number(const char *cell, double *number)
{
    return number_parse(cell, strchr(cell, ',') ? ',' : '.', number);
}

enum shape { SHAPE_WORD, SHAPE_WHOLE, SHAPE_FRACTION };

static enum shape shape_of(const char *cell)
{
    double number;
    return !read_number(cell, &number) ? SHAPE_WORD
           : strpbrk(cell, ".,")       ? SHAPE_FRACTION
                                       : SHAPE_WHOLE;
}

static bool fits_key(const struct import *import, const struct section *section, const char *cell)
{
    const struct section *next = section + 1;
    const enum shape shape = shape_of(cell);
    if (section->key->form == KEY_INTERRUPT)
        return shape != SHAPE_FRACTION;
    if (section->key->form != KEY_NAME)
        return shape == SHAPE_WHOLE;
    return shape == SHAPE_WORD &&
           !(next < import->sections + import->section_count && next->key &&
             next->key != section->key && strcmp(next->key->column, "IFACE") == 0 &&
             glob_place(interfaces, cell));
}

/* Whether the cells from `at` are one more device like those from `start`. */
static bool is_another(const struct row *row, enum key_form form, size_t start, size_t at,
                       size_t width)
{
    if (form == KEY_USB || at == start)
        return true;
    if (form == KEY_NUMBER &&
        strtoll(row->cells[at], NULL, 10) <= strtoll(row->cells[at - width], NULL, 10))
        return false;
    if (strcmp(row->cells[at], row->cells[start]) == 0)
        return false;
    for (size_t i = 1; i < width; i++)
        if (shape_of(row_cell(row, at + i)) != shape_of(row_cell(row, start + i)))
            return false;
    return true;
}

/* Cuts a row into items, and returns whether they use it up. `cpus` is how many values an interrupt
 * has. */
static bool cut_row(struct import *import, const struct row *row, size_t cpus)
{
    size_t at = FIRST_COLUMN;
    import->item_count = 0;
    for (size_t i = 0; i < import->section_count; i++) {
        const struct section *section = &import->sections[i];
        const struct key *key = section->key;
        const size_t start = at;
        if (!key) {
            import->items[import->item_count++] = (struct item){section, at};
            at += section->count;
            continue;
        }
        const size_t width = 1 + (key->form == KEY_INTERRUPT ? cpus : section->count);
        for (; at < row->count && fits_key(import, section, row->cells[at]) &&
               is_another(row, key->form, start, at, width);
             at += width)
            import->items[import->item_count++] = (struct item){section, at + 1};
        if (at == start && strcmp(key->column, "IFACE") == 0) /* taken for disks, then */
            return false;
    }
    return at >= row->count && at <= row->width;
}

static bool find_items(struct import *import, const struct row *row)
{
    import->items =
        must_resize(import->items, row->count + import->section_count, sizeof *import->items);
    if (cut_row(import, row, 1))
        return true;
    for (size_t i = 0; i < import->item_count; i++) {
        const struct item item = import->items[i];
        if (!item.section->key || item.section->key->form != KEY_INTERRUPT)
            continue;
        size_t cpus = 0;
        while (shape_of(row_cell(row, item.first + cpus)) == SHAPE_FRACTION)
            cpus++;
        for (; cpus > 1; cpus--)
            if (cut_row(import, row, cpus))
                return true;
        break;
    }
    return false;
}

/* The sum over CPUs is the node's own metric. Single interrupts are left out: their numbers mean
 * something else on each node. */
static bool put_item(struct import *import, const struct row *row, struct item item,
                     struct error *err)
{
    const struct key *key = item.section->key;
    const char *device = key ? row->cells[item.first - 1] : "";
    const bool is_sum = glob_place("-1 sum", device) != 0;
    if (key && (key->form == KEY_USB || (key->form == KEY_INTERRUPT && !is_sum)))
        return true;
    struct tag tag = {key ? key->label : "", is_sum ? "" : device, TAG_DEVICE};
    const struct identity identity = identity_of(import->importer, &tag, 1, "", false);
    for (size_t i = 0; !identity.passing && i < item.section->count; i++) {
        const char *name = import->names[item.section->first + i];
        const char *cell = row_cell(row, item.first + i);
        uint32_t metric;
        double number = NAN;
        if (strcmp(name, "DEVICE") == 0 || strcmp(name, "status") == 0)
            continue;
        if (!importer_metric(import->importer, name, identity.labels, &metric, err))
            return false;
        if (metric != NOT_A_METRIC && !number_is_missing(cell) && !read_number(cell, &number))
            return FAIL(err, "give sadf's output as it was written",
                        "\"%.40s\" in column %.64s is not a number", cell, name);
        importer_put(import->importer, metric, number);
    }
    return true;
}

static bool import_row(struct import *import, const struct row *row, struct error *err)
{
    int64_t time_ms;
    if (!time_read(&import->times, row_cell(row, TIME), &time_ms, err))
        return false;
    if (!find_items(import, row))
        return FAIL(err, "write it again with `sadf -d`, without -h",
                    "the row's %zu cells do not fit the header of line %zu", row->count,
                    import->layout->header_line);
    for (size_t i = 0; i < import->item_count; i++)
        if (!put_item(import, row, import->items[i], err))
            return false;
    return importer_end_row(import->importer, row->cells[HOST], time_ms, err);
}

static enum visit take_row(void *context, const struct row *row, struct error *err)
{
    struct import *import = context;
    const enum row_kind kind = layout_row_kind(import->layout, row);
    if (kind == ROW_HEADER) {
        layout_take_header(import->layout, row);
        read_header(import);
        import->times.last_ms = 0;
    }
    /* A restart or a comment has the interval -1. */
    return kind != ROW_SAMPLE || strcmp(row_cell(row, INTERVAL), "-1") == 0 ||
                   import_row(import, row, err)
               ? VISIT_ON
               : VISIT_FAILED;
}

bool sadf_import(struct importer *importer, const char *path, struct layout *layout,
                 struct error *err)
{
    struct import import = {importer, layout, {importer->hints->date_order}};
    read_header(&import);
    const bool ok = input_samples(path, layout->delimiter, take_row, &import, err);
    forget_header(&import);
    free(import.items);
    return ok;
}
