// A tensor's summary to and from its item in the index.
#include "dumps/format/storage.h"

#include <inttypes.h>
#include <math.h>

// There are no figures without a finite element, and only the least where all are alike.
static size_t figure_count(const struct tensor_stats *stats) {
    return !stats_finite_count(stats) ? 0 : stats->min == stats->max ? 1 : 4;
}

void dump_entry_encode(const struct dump_entry *entry, struct text *scratch, struct index_item *item) {
    const struct tensor_stats *stats = &entry->stats;
    const uint64_t counts[] = {stats->nan,  stats->neg_inf,  stats->negative,
                               stats->zero, stats->positive, stats->pos_inf};
    const double figures[] = {stats->min, stats->max, stats->mean, stats->std};
    text_truncate(scratch, 0);
    for (int i = 0; i < entry->rank; i++) wire_put_varint(scratch, (uint64_t)entry->dims[i]);
    size_t dims_end = scratch->size;
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) wire_put_varint(scratch, counts[i]);
    size_t counts_end = scratch->size;
    text_append(scratch, figures, figure_count(stats) * sizeof *figures);

    const char *packed = text_string(scratch);
    item->kind = ITEM_TENSOR;
    item->numbers[TENSOR_TYPE] = entry->dtype;
    item->numbers[TENSOR_BYTES] = entry->size;
    item->numbers[TENSOR_VALUE] = entry->value;
    item->numbers[TENSOR_FED] = entry->fed;
    item->strings[TENSOR_DIMS] = (struct bytes){packed, dims_end};
    item->strings[TENSOR_COUNTS] = (struct bytes){packed + dims_end, counts_end - dims_end};
    item->strings[TENSOR_FIGURES] = (struct bytes){packed + counts_end, scratch->size - counts_end};
    if (entry->description) item->strings[TENSOR_DESCRIPTION] = bytes_of(entry->description);
}

static gdbg_status *decode_shape(struct bytes packed, struct shape *shape, size_t *count) {
    struct wire_reader reader = wire_read(packed);
    for (uint64_t dim = 0; wire_next_value(&reader, WIRE_VARINT, &dim);) {
        if (shape->rank == MAX_RANK) return INDEX_DAMAGED("a tensor has more than %d dimensions", MAX_RANK);
        shape->dims[shape->rank++] = (int64_t)dim;
    }
    TRY(wire_status(&reader));
    return status_ok(shape_count(shape, count)) ? NULL : INDEX_DAMAGED("a tensor has the shape %s", SHAPE_TEXT(shape));
}

// `measured` is the number of elements that the counts must add up to.
static gdbg_status *decode_stats(const struct index_item *item, size_t measured, struct tensor_stats *stats) {
    uint64_t *counts[] = {&stats->nan,  &stats->neg_inf,  &stats->negative,
                          &stats->zero, &stats->positive, &stats->pos_inf};
    struct wire_reader reader = wire_read(item->strings[TENSOR_COUNTS]);
    uint64_t left = measured;
    size_t read = 0;
    for (; read < ARRAY_SIZE(counts) && wire_next_value(&reader, WIRE_VARINT, counts[read]) && *counts[read] <= left;
         read++)
        left -= *counts[read];
    if (read < ARRAY_SIZE(counts) || left) return INDEX_DAMAGED("a tensor's counts do not add up to %zu", measured);

    struct bytes packed = item->strings[TENSOR_FIGURES];
    double figures[] = {NAN, NAN, NAN, NAN};
    memory_copy(figures, packed.data, MIN(packed.size, sizeof figures));
    bool alike = packed.size == sizeof *figures;
    stats->min = figures[0];
    stats->max = figures[alike ? 0 : 1];
    stats->mean = figures[alike ? 0 : 2];
    stats->std = alike ? 0 : figures[3];
    if (packed.size != figure_count(stats) * sizeof *figures)
        return INDEX_DAMAGED("a tensor has %zu bytes of statistics", packed.size);
    return NULL;
}

gdbg_status *dump_entry_decode(const struct index_item *item, struct arena *arena, struct dump_entry *entry) {
    const uint64_t *numbers = item->numbers;
    if (numbers[TENSOR_VALUE] > DUMP_OPAQUE)
        return INDEX_DAMAGED("a tensor has the state %" PRIu64, numbers[TENSOR_VALUE]);
    entry->value = (enum dump_value)numbers[TENSOR_VALUE];
    entry->dtype = dtype_from_number((int64_t)numbers[TENSOR_TYPE]);
    if (entry->dtype == DT_INVALID && entry->value != DUMP_UNINITIALISED)
        return INDEX_DAMAGED("a tensor has the dtype %" PRIu64, numbers[TENSOR_TYPE]);
    entry->size = numbers[TENSOR_BYTES];
    entry->fed = numbers[TENSOR_FED];
    if (item->strings[TENSOR_DESCRIPTION].data)
        TRY(ALLOCATED(entry->description = arena_string(arena, item->strings[TENSOR_DESCRIPTION])));

    struct shape shape = {0};
    size_t count = 0;
    TRY(decode_shape(item->strings[TENSOR_DIMS], &shape, &count));
    entry->rank = shape.rank;
    TRY(ALLOCATED(entry->dims = arena_copy(arena, shape.dims, (size_t)shape.rank, sizeof *shape.dims)));
    bool measured = entry->value != DUMP_UNINITIALISED && dtype_is_numeric(entry->dtype);
    return measured ? decode_stats(item, count, &entry->stats) : NULL;
}
