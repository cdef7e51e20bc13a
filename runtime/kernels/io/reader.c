// Readers take file names from a queue and give the files' records one after another.
#include "runtime/kernels/io/reader_formats.h"
#include "runtime/kernels/queues/access.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/kernels/versions.h"

struct reader {
    struct object object;
    struct reader_format format;
    gdbg_tensor *name;      // of the file in hand, or NULL
    struct data_file *file; // NULL until it has been opened
    struct reader_cursor cursor;
    int64_t records_produced, files_completed;
};

static gdbg_status *reader_copy(struct object *to, const struct object *from) {
    struct reader *copy = (struct reader *)to;
    memory_copy(to + 1, from + 1, sizeof *copy - sizeof *to);
    tensor_retain(copy->name);
    data_file_retain(copy->file);
    return NULL;
}

static void put_file_down(struct reader *reader) {
    tensor_release(STEAL(reader->name));
    data_file_release(STEAL(reader->file));
    reader->cursor = (struct reader_cursor){0};
}

static void reader_destroy(struct object *object) { put_file_down((struct reader *)object); }

static void reader_describe(const struct object *object, struct text *out) {
    const struct reader *reader = (const struct reader *)object;
    text_printf(out, "%lld records read", (long long)reader->records_produced);
    if (!reader->name) return;
    text_printf(out, ", at byte %zu of ", reader->cursor.offset);
    text_add_printable(out, tensor_strings(reader->name)[0]);
}

static const struct object_type reader_type = {"reader", sizeof(struct reader), reader_copy, reader_destroy,
                                               reader_describe};

// Making readers.

struct reader_params {
    struct reader_format format;
    resource_id id;
};

static gdbg_status *size_attr(const struct node *node, const char *name, size_t *out) {
    int64_t value = attr_int(node, name);
    *out = (size_t)value;
    return value >= 0 ? NULL : INVALID("%s is %lld, but must not be negative", name, (long long)value);
}

// TensorFlow takes a name that it does not know to mean no compression.
static gdbg_status *compression_named(struct bytes name, enum compression *out) {
    if (bytes_is(name, "SNAPPY"))
        return status_new(GDBG_UNIMPLEMENTED, "records compressed with SNAPPY cannot be read");
    *out = bytes_is(name, "GZIP") ? COMPRESSION_GZIP : bytes_is(name, "ZLIB") ? COMPRESSION_ZLIB : COMPRESSION_NONE;
    return NULL;
}

static gdbg_status *make_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct reader_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    struct reader_format *format = &params->format;
    format->kind = (enum reader_kind)setup->def->variant;
    if (format->kind == READER_TF_RECORD || format->kind == READER_FIXED_LENGTH) {
        const char *attr = format->kind == READER_TF_RECORD ? "compression_type" : "encoding";
        TRY(compression_named(attr_string(node, attr), &format->compression));
    }
    TRY(size_attr(node, "skip_header_lines", &format->header_lines));
    TRY(size_attr(node, "header_bytes", &format->header_bytes));
    TRY(size_attr(node, "record_bytes", &format->record_bytes));
    TRY(size_attr(node, "footer_bytes", &format->footer_bytes));
    TRY(size_attr(node, "hop_bytes", &format->hop_bytes));
    return kernel_own_slot(setup, "reader", &params->id);
}

static gdbg_status *make_compute(struct kernel_call *call) {
    const struct reader_params *params = call->params;
    TRY(kernel_output_handle(call, 0, params->id));
    if (store_peek(call->env->store, params->id)) return NULL;
    struct reader *reader = NULL;
    TRY(store_edit_or_new(call->env->store, params->id, &reader_type, &reader));
    reader->format = params->format;
    return NULL;
}

// Reading.

static gdbg_status *check_name_queue(const struct queue_access *names) {
    const struct queue_spec *spec = &names->queue->spec;
    if (spec->component_count == 1 && spec->dtypes[0] == DT_STRING) return NULL;
    return INVALID("the elements of the queue '%s' must each be one string, a file's name", names->name);
}

static gdbg_status *pick_file_up(struct reader *reader, struct queue_access *names) {
    struct queue *queue = NULL;
    TRY(queue_access_edit(names, &queue));
    TRY(queue_draw(queue, 1));
    gdbg_tensor *name = queue_component(queue, 0, 0);
    if (name->count != 1)
        return INVALID("the queue '%s' gave a file name of shape %s", names->name, SHAPE_TEXT(&name->shape));
    reader->name = tensor_retain(name);
    queue_drop(queue, 1);
    return NULL;
}

struct record_batch {
    VEC(struct bytes) keys, values;
};

static void record_batch_free(struct record_batch *batch) {
    free(batch->keys.items);
    free(batch->values.items);
}

static gdbg_status *read_records(struct kernel_call *call, const struct reader *reader, size_t most,
                                 struct reader_cursor *cursor, struct record_batch *batch) {
    struct bytes name = tensor_strings(reader->name)[0];
    SCOPED(text) text = {0};
    while (batch->keys.count < most && !cursor->at_end) {
        struct file_record record;
        TRY(reader_next(&reader->format, name, reader->file, cursor, &record));
        if (!record.found) break;
        text_append(&text, name.data, name.size);
        if (record.has_position) text_printf(&text, ":%zu", record.position);
        struct bytes key, value = record.value;
        TRY(keep_text(call, &text, &key));
        if (reader->format.compression != COMPRESSION_NONE) TRY(keep_bytes(call, record.value, &value));
        TRY(VEC_PUSH(&batch->keys, key));
        TRY(VEC_PUSH(&batch->values, value));
    }
    return NULL;
}

static gdbg_status *output_records(struct kernel_call *call, const struct reader *reader, size_t most,
                                   struct reader_cursor *cursor, struct record_batch *batch) {
    TRY(read_records(call, reader, most, cursor, batch));
    if (batch->keys.count == 0) return NULL;
    struct shape shape = {call->in_count > 2, {(int64_t)batch->keys.count}};
    TRY(kernel_output_from(call, 0, &shape, batch->keys.items));
    return kernel_output_from(call, 1, &shape, batch->values.items);
}

// Sets the outputs, unless the file in hand has no records left. A failure leaves the reader where it was in the file.
static gdbg_status *read_from_file(struct kernel_call *call, struct reader *reader, size_t most) {
    if (!reader->file && reader->format.kind != READER_IDENTITY)
        TRY(data_file_open(call->env, tensor_strings(reader->name)[0], reader->format.compression, &reader->file));
    struct reader_cursor cursor = reader->cursor;
    SCOPED(record_batch) batch = {0};
    gdbg_status *outcome = output_records(call, reader, most, &cursor, &batch);
    TRY(reader->file ? data_file_check(call->env, reader->file, outcome) : outcome);
    reader->records_produced += (int64_t)batch.keys.count;
    reader->files_completed += cursor.at_end;
    reader->cursor = cursor;
    if (cursor.at_end) put_file_down(reader);
    return NULL;
}

static gdbg_status *read_compute(struct kernel_call *call) {
    struct resource slot;
    const struct reader *seen = NULL;
    TRY(kernel_resource(call, 0, &slot));
    TRY(store_read(slot.store, slot.id, &reader_type, &seen));
    struct queue_access names;
    TRY(queue_access(call, 1, &names));
    TRY(check_name_queue(&names));
    int64_t most = 1;
    if (call->in_count > 2) TRY(kernel_int(call, 2, &most));
    if (most < 0) return INVALID("num_records is %lld, but must not be negative", (long long)most);
    if (most == 0) {
        TRY(kernel_output(call, 0, SHAPE(0)));
        return kernel_output(call, 1, SHAPE(0));
    }
    while (!call->out[0]) {
        if (!seen->name && queue_available(names.queue) == 0) return queue_wait_for_elements(call, &names, 1);
        struct reader *reader = NULL;
        TRY(store_edit(slot.store, slot.id, &reader_type, &reader));
        seen = reader;
        if (!reader->name) TRY(pick_file_up(reader, &names));
        TRY(read_from_file(call, reader, (size_t)most));
    }
    return NULL;
}

enum { COUNT_RECORDS, COUNT_FILES };

static gdbg_status *count_compute(struct kernel_call *call) {
    struct resource slot;
    const struct reader *reader = NULL;
    TRY(kernel_resource(call, 0, &slot));
    TRY(store_read(slot.store, slot.id, &reader_type, &reader));
    bool files = call->def->variant == COUNT_FILES;
    return kernel_output_from(call, 0, SCALAR_SHAPE, files ? &reader->files_completed : &reader->records_produced);
}

static gdbg_status *reset_compute(struct kernel_call *call) {
    struct resource slot;
    struct reader *reader = NULL;
    TRY(kernel_resource(call, 0, &slot));
    TRY(store_edit(slot.store, slot.id, &reader_type, &reader));
    put_file_down(reader);
    reader->records_produced = reader->files_completed = 0;
    return NULL;
}

const struct kernel_def reader_kernels[] = {
    BOTH_VERSIONS("IdentityReader", make_compute, make_prepare, .variant = READER_IDENTITY),
    BOTH_VERSIONS("WholeFileReader", make_compute, make_prepare, .variant = READER_WHOLE_FILE),
    BOTH_VERSIONS("TextLineReader", make_compute, make_prepare, .variant = READER_TEXT_LINE),
    BOTH_VERSIONS("FixedLengthRecordReader", make_compute, make_prepare, .variant = READER_FIXED_LENGTH),
    BOTH_VERSIONS("TFRecordReader", make_compute, make_prepare, .variant = READER_TF_RECORD),
    BOTH_VERSIONS("ReaderRead", read_compute),
    BOTH_VERSIONS("ReaderReadUpTo", read_compute),
    BOTH_VERSIONS("ReaderNumRecordsProduced", count_compute, .variant = COUNT_RECORDS),
    BOTH_VERSIONS("ReaderNumWorkUnitsCompleted", count_compute, .variant = COUNT_FILES),
    BOTH_VERSIONS("ReaderReset", reset_compute),
    {0},
};
