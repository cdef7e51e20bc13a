#include "dumps/read/common/reading.h"

#include "dumps/format/tfdbg_files.h"
#include "runtime/graph/names.h"
#include "runtime/tensor/convert.h"

// The dump

gdbg_status *dump_new_for_run(const struct dump_run *run, struct model *model, struct dump **out) {
    AUTO(model) owned = model;
    AUTO(dump) dump = NULL;
    if (!owned) TRY(model_new(&owned));
    TRY(dump_new(&dump));
    TRY(ALLOCATED(dump->folder = arena_string(&dump->storage->arena, bytes_of(run->folder))));
    owned->path = dump->folder;
    owned->format = run->format == DUMP_GDBG    ? "gdbg dump"
                    : run->format == DUMP_TFDBG ? "tfdbg dump"
                                                : "Debugger V2 dump";
    dump->model = dump->storage->own_model = STEAL(owned);
    dump->run = run->run;
    dump->thread = "MainThread";
    dump->finished = true;
    *out = STEAL(dump);
    return NULL;
}

gdbg_status *dump_add_notice(struct dump *dump, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *notice = arena_vprintf(&dump->storage->arena, format, arguments);
    va_end(arguments);
    TRY(ALLOCATED(notice));
    return VEC_PUSH(&dump->notices, notice);
}

gdbg_status *dump_report_damage(struct dump *dump) {
    enum { MOST_NAMED = 5 };
    size_t count = 0;
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        if (entry->value != DUMP_DAMAGED || ++count > MOST_NAMED) continue;
        TRY(dump_add_notice(dump, "%s%s is lost. %s.", EDGE_ARGS(entry->tensor), entry->description));
    }
    return count > MOST_NAMED ? dump_add_notice(dump, "So are %zu more, which `lt` marks.", count - MOST_NAMED) : NULL;
}

struct timed_entry {
    uint64_t time;
    size_t index;
};

static int compare_times(const void *first, const void *second) {
    const struct timed_entry *a = first, *b = second;
    if (a->time != b->time) return a->time < b->time ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

gdbg_status *dump_sort_entries(struct dump *dump) {
    struct dump_entry *entries = dump->entries.items;
    size_t count = dump->entries.count;
    AUTO_FREE struct timed_entry *order = NULL;
    TRY(NEW(order, count));
    for (size_t i = 0; i < count; i++) order[i] = (struct timed_entry){entries[i].time, i};
    qsort(order, count, sizeof *order, compare_times);
    // In place, one cycle of the permutation at a time.
    for (size_t start = 0; start < count; start++) {
        struct dump_entry displaced = entries[start];
        for (size_t to = start; order[to].index != to;) {
            size_t from = order[to].index;
            entries[to] = from == start ? displaced : entries[from];
            order[to].index = to;
            to = from;
        }
    }
    return NULL;
}

// Values

gdbg_status *read_whole_tensor(const struct tensor_proto *proto, const struct mapped_file *file, gdbg_tensor **out) {
    struct literal literal = {0};
    TRY(tensor_proto_read(proto, file, &literal));
    AUTO(gdbg_tensor) tensor = literal.stored;
    if (!shape_equal(&tensor->shape, &proto->shape)) return INVALID("some of its elements are missing");
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *entry_set_shape(struct dump_entry *entry, const struct shape *shape, struct arena *arena) {
    entry->rank = shape->rank;
    if (shape_is_known(shape)) {
        size_t count = 0;
        TRY(status_ok(shape_count(shape, &count)) ? NULL : INVALID("its shape, %s, is impossible", SHAPE_TEXT(shape)));
        if (dtype_is_numeric(entry->dtype)) entry->size = count * dtype_size(entry->dtype);
    }
    return shape->rank > 0
               ? ALLOCATED(entry->dims = arena_copy(arena, shape->dims, (size_t)shape->rank, sizeof *shape->dims))
               : NULL;
}

static gdbg_status *describe_opaque(struct dump_entry *entry, const struct tensor_proto *proto, struct arena *arena) {
    entry->value = DUMP_OPAQUE;
    struct bytes name = proto->dtype == DT_RESOURCE && !entry->rank ? tfdbg_handle_name(proto->content) : bytes_of("");
    return name.size ? ALLOCATED(entry->description = arena_printf(arena, "handle of %.*s", BYTES_ARGS(name))) : NULL;
}

gdbg_status *entry_measure(struct dump_entry *entry, struct bytes message, const struct mapped_file *file,
                           struct arena *arena) {
    struct tensor_proto proto = {0};
    TRY(tensor_proto_open(message, &proto));
    entry->dtype = proto.dtype;
    TRY(entry_set_shape(entry, &proto.shape, arena));
    if (dtype_kind(proto.dtype) == KIND_OPAQUE) return describe_opaque(entry, &proto, arena);
    if (!proto.has_elements && dump_entry_count(entry) > 0) {
        entry->value = DUMP_UNINITIALISED;
        entry->size = 0;
        return NULL;
    }
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(read_whole_tensor(&proto, file, &tensor));
    const struct bytes *strings = tensor->data;
    for (size_t i = 0; tensor->dtype == DT_STRING && i < tensor->count; i++) entry->size += strings[i].size;
    tensor_measure(NULL, tensor, &entry->stats);
    return NULL;
}

gdbg_status *entry_mark_damaged(struct dump_entry *entry, gdbg_status *problem, struct arena *arena) {
    if (!problem || is_fatal(problem)) return problem;
    AUTO(gdbg_status) owned = problem;
    *entry = (struct dump_entry){
        entry->tensor,         entry->frame,          entry->device,     .time = entry->time,
        .value = DUMP_DAMAGED, .detail = DETAIL_NONE, .fed = entry->fed, .redundant = entry->redundant,
        .rank = SHAPE_UNKNOWN};
    return ALLOCATED(entry->description = arena_string(arena, bytes_of(owned->message)));
}

// Summaries

gdbg_status *summary_read(struct bytes message, size_t least, struct summary *out) {
    struct tensor_proto proto = {0};
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_proto_open(message, &proto));
    TRY(read_whole_tensor(&proto, NULL, &tensor));
    if (!dtype_is_numeric(tensor->dtype) || tensor->count < least) {
        return INVALID("it holds %s %s, where a summary of %zu numbers is expected", dtype_name(tensor->dtype),
                       SHAPE_TEXT(&tensor->shape), least);
    }
    out->size = MIN(tensor->count, ARRAY_SIZE(out->at));
    convert_elements(out->at, DT_FLOAT64, tensor->data, tensor->dtype, out->size);
    return NULL;
}

gdbg_status *summary_counts(const struct summary *summary, size_t first, uint64_t *const *to, size_t count) {
    if (first + count > summary->size) return INVALID("its summary ends after %zu numbers", summary->size);
    for (size_t i = 0; i < count; i++) {
        double number = summary->at[first + i];
        if (!(number >= 0 && number <= 0x1p53)) return INVALID("its summary has %g where a count is expected", number);
        *to[i] = (uint64_t)number;
    }
    return NULL;
}

gdbg_status *summary_shape(const struct summary *summary, uint64_t dtype, uint64_t rank, size_t first, size_t known,
                           struct dump_entry *entry, struct arena *arena) {
    entry->dtype = dtype_from_number((int64_t)dtype);
    struct shape shape = {rank <= MAX_RANK ? (int)rank : SHAPE_UNKNOWN};
    int unknown = shape.rank - (int)MIN(known, rank);
    for (int i = 0; i < shape.rank; i++) {
        uint64_t dim = 0;
        if (i >= unknown) TRY(SUMMARY_COUNTS(summary, first + (size_t)(i - unknown), &dim));
        shape.dims[i] = i < unknown ? SHAPE_UNKNOWN : (int64_t)dim;
    }
    entry->size = entry->count * dtype_size(entry->dtype);
    return entry_set_shape(entry, &shape, arena);
}
