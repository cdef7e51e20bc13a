#include "runtime/kernels/io/csv.h"

#include "runtime/kernels/strings/string_tools.h"

static gdbg_status *csv_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct bytes delimiter = attr_string(node, "field_delim");
    if (delimiter.size != 1) return INVALID("field_delim is '%.*s', but must be one byte", BYTES_ARGS(delimiter));
    const struct attr *columns = attr_list(node, "select_cols", ATTR_INT);
    if (columns->count && columns->count != node->output_count)
        return INVALID("select_cols has %d columns, but there are %d outputs", columns->count, node->output_count);
    for (int i = 0; i < columns->count; i++) {
        if (columns->ints[i] <= (i ? columns->ints[i - 1] : -1))
            return INVALID("select_cols must rise from 0 or more, but has %lld at %d", (long long)columns->ints[i], i);
    }
    struct csv_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params = (struct csv_params){delimiter.data[0], attr_bool(node, "use_quote_delim"), attr_string(node, "na_value"),
                                  columns->count ? columns->ints : NULL};
    return NULL;
}

struct field_reader {
    struct kernel_call *call;
    const struct csv_params *params;
    struct bytes record;
    size_t at; // one past the end after a last field, unless a delimiter follows it
};

static gdbg_status *read_plain(struct field_reader *reader, struct bytes *field) {
    size_t begin = reader->at, end = begin;
    for (; end < reader->record.size && reader->record.data[end] != reader->params->delimiter; end++) {
        char c = reader->record.data[end];
        if (c == '\n' || c == '\r' || (c == '"' && reader->params->quoting))
            return INVALID("there is a %s in a field that is not quoted", c == '"' ? "quote" : "line break");
    }
    *field = bytes_between(reader->record, begin, end);
    reader->at = end + 1;
    return NULL;
}

static gdbg_status *read_quoted(struct field_reader *reader, struct bytes *field) {
    struct bytes record = reader->record;
    SCOPED(text) text = {0};
    for (size_t at = reader->at + 1; at < record.size; at++) {
        if (record.data[at] == '"') {
            if (++at == record.size || record.data[at] == reader->params->delimiter) {
                reader->at = at + 1;
                return keep_text(reader->call, &text, field);
            }
            if (record.data[at] != '"') return INVALID("a quote within a quoted field must be doubled");
        }
        text_append(&text, &record.data[at], 1);
    }
    return INVALID("a quoted field has no closing quote");
}

// Sets `*found` unless the record is used up.
static gdbg_status *read_field(struct field_reader *reader, struct bytes *field, bool *found) {
    struct bytes record = reader->record;
    while (reader->at < record.size && (record.data[reader->at] == '\n' || record.data[reader->at] == '\r'))
        reader->at++;
    bool ends_with_field =
        record.size ? record.data[record.size - 1] == reader->params->delimiter : reader->params->has_empty_field;
    *found = reader->at < record.size || (reader->at == record.size && ends_with_field);
    if (!*found) return NULL;
    bool quoted = reader->params->quoting && reader->at < record.size && record.data[reader->at] == '"';
    return quoted ? read_quoted(reader, field) : read_plain(reader, field);
}

static gdbg_status *store_field(struct kernel_call *call, int slot, size_t row, struct bytes field) {
    const struct csv_params *params = call->params;
    const gdbg_tensor *fallback = call->in[slot + 1];
    size_t size = dtype_size(fallback->dtype);
    void *element = (char *)call->out[slot]->data + row * size;
    if (field.size == 0 || bytes_equal(field, params->missing)) {
        if (fallback->count == 0) return INVALID("it has no value and no default");
        memcpy(element, fallback->data, size);
    } else if (fallback->dtype == DT_STRING) {
        *(struct bytes *)element = field;
    } else {
        TRY(parse_number(field, fallback->dtype, element));
    }
    return NULL;
}

static gdbg_status *decode_record(struct kernel_call *call, size_t row) {
    struct field_reader reader = {call, call->params, tensor_strings(call->in[0])[row]};
    const int64_t *columns = reader.params->columns;
    int64_t count = 0, column = 0, width = reader.params->width;
    for (; !columns || width || count < call->out_count; column++) {
        struct bytes field = {0};
        bool found = false;
        TRY(read_field(&reader, &field, &found));
        if (!found) break;
        if (columns && (count == call->out_count || columns[count] != column)) continue;
        if (count < call->out_count)
            TRY(status_prefix(store_field(call, (int)count, row, field), "column %lld", (long long)column));
        count++;
    }
    if (width && column != width) return INVALID("it has %lld fields, not %lld", (long long)column, (long long)width);
    return count == call->out_count ? NULL : INVALID("it has %lld fields, not %d", (long long)count, call->out_count);
}

static gdbg_status *make_outputs(struct kernel_call *call) {
    for (int i = 0; i < call->out_count; i++) {
        const gdbg_tensor *fallback = call->in[i + 1];
        if (fallback->shape.rank > 1 || fallback->count > 1)
            return INVALID("default %d has shape %s, but must be [], [0] or [1]", i, SHAPE_TEXT(&fallback->shape));
        TRY(kernel_output(call, i, &call->in[0]->shape));
    }
    return NULL;
}

gdbg_status *csv_decode(const struct kernel_call *call, const struct csv_params *params, gdbg_tensor *record,
                        gdbg_tensor *const *defaults, int count, gdbg_tensor **outputs) {
    gdbg_tensor **inputs = NULL;
    struct port *ports = NULL;
    arena_reset(call->scratch);
    TRY(SCRATCH(call, inputs, count + 1));
    TRY(SCRATCH(call, ports, count));
    inputs[0] = record;
    for (int i = 0; i < count; i++) {
        inputs[i + 1] = defaults[i];
        ports[i] = (struct port){defaults[i]->dtype};
    }
    struct kernel_call inner = {.params = params,
                                .scratch = call->scratch,
                                .in = inputs,
                                .out = outputs,
                                .out_ports = ports,
                                .in_count = count + 1,
                                .out_count = count};
    TRY(make_outputs(&inner));
    TRY(decode_record(&inner, 0));
    for (int i = 0; i < count; i++) TRY(tensor_seal(outputs[i]));
    return NULL;
}

static gdbg_status *csv_compute(struct kernel_call *call) {
    TRY(make_outputs(call));
    for (size_t row = 0; row < call->in[0]->count; row++) {
        TRY(status_prefix(decode_record(call, row), "record %zu, '%.*s'", row,
                          BYTES_ARGS(tensor_strings(call->in[0])[row])));
    }
    return NULL;
}

const struct kernel_def csv_kernels[] = {{"DecodeCSV", DT_ANY, csv_compute, csv_prepare}, {0}};
