// Fills a lookup table from a text file, an entry for each line.
#include "base/interrupt.h"
#include "runtime/kernels/io/data_file.h"
#include "runtime/kernels/lookup/access.h"
#include "runtime/kernels/strings/string_tools.h"
#include "runtime/kernels/versions.h"

enum { WHOLE_LINE = -2, LINE_NUMBER = -1, ALL_LINES = -1 };

struct file_params {
    int64_t key_column, value_column, line_count, offset;
    char delimiter;
};

union table_element {
    struct bytes string;
    int32_t int32;
    int64_t int64;
    double float64;
};

static gdbg_status *file_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct bytes delimiter = attr_string(node, "delimiter");
    if (delimiter.size != 1) return INVALID("delimiter is '%.*s', but must be one byte", BYTES_ARGS(delimiter));
    struct file_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    *params = (struct file_params){attr_int(node, "key_index"), attr_int(node, "value_index"),
                                   attr_int(node, "vocab_size"), attr_int(node, "offset"), delimiter.data[0]};
    return NULL;
}

static gdbg_status *check_column(int64_t column, enum dtype dtype) {
    if (column == LINE_NUMBER && dtype != DT_INT64)
        return INVALID("a line's number is int64, not %s", dtype_name(dtype));
    if (column == WHOLE_LINE && dtype != DT_STRING && !dtype_is_integer(dtype))
        return INVALID("a whole line is a string or an integer, not %s", dtype_name(dtype));
    return NULL;
}

static gdbg_status *find_column(struct bytes line, char delimiter, int64_t column, struct bytes *out) {
    for (int64_t i = 0;; i++) {
        const char *end = memchr(line.data, delimiter, line.size);
        *out = end ? bytes_between(line, 0, (size_t)(end - line.data)) : line;
        if (i == column) return NULL;
        if (!end) return INVALID("it has no column %lld, counting from 0", (long long)column);
        line = bytes_after(line, out->size + 1);
    }
}

static gdbg_status *read_element(const struct file_params *params, struct bytes line, int64_t number, int64_t column,
                                 enum dtype dtype, union table_element *out) {
    if (column == LINE_NUMBER) {
        out->int64 = number + params->offset;
        return NULL;
    }
    struct bytes field = line;
    if (column != WHOLE_LINE) TRY(find_column(line, params->delimiter, column, &field));
    if (dtype == DT_STRING) {
        out->string = field;
        return NULL;
    }
    TRY(parse_number(field, dtype, out));
    if (dtype == DT_INT32) out->int32 += (int32_t)params->offset; // as TensorFlow does, for this type alone
    return NULL;
}

static gdbg_status *insert_line(const struct file_params *params, struct table *table, struct bytes line,
                                int64_t number) {
    if (line.size == 0) return INVALID("it is empty");
    union table_element key, value;
    TRY(read_element(params, line, number, params->key_column, table->spec.key_dtype, &key));
    TRY(read_element(params, line, number, params->value_column, table->spec.value_dtype, &value));
    return table_insert(table, &key, &value);
}

static gdbg_status *insert_lines(const struct file_params *params, const struct data_file *file, struct table *table) {
    struct bytes line;
    int64_t count = 0;
    for (size_t offset = 0; count != params->line_count && data_file_line(file, &offset, &line); count++) {
        TRY(interrupt_check());
        TRY(status_prefix(insert_line(params, table, line, count), "line %lld", (long long)count + 1));
    }
    if (params->line_count != ALL_LINES && count != params->line_count)
        return INVALID("it has %lld lines, but vocab_size is %lld", (long long)count, (long long)params->line_count);
    return count ? NULL : status_new(GDBG_OUT_OF_RANGE, "there are no lines to fill the table with");
}

static gdbg_status *file_compute(struct kernel_call *call) {
    const struct file_params *params = call->params;
    struct resource slot;
    const struct table *old = NULL;
    struct bytes name;
    TRY(table_of_call(call, &slot, &old));
    TRY(scalar_string(call, 1, &name));
    if (old->spec.is_mutable)
        return INVALID("the table '%s' is mutable, and takes no initialiser", old->spec.node->name);
    if (name.size == 0) return INVALID("filename is empty");
    TRY(check_column(params->key_column, old->spec.key_dtype));
    TRY(check_column(params->value_column, old->spec.value_dtype));
    AUTO(data_file) file = NULL;
    TRY(data_file_open(call->env, name, COMPRESSION_NONE, &file));
    if (old->initialised) return NULL;
    AUTO(table) table = NULL;
    TRY(table_new(&old->spec, &table));
    TRY(data_file_check(call->env, file, status_prefix(insert_lines(params, file, table), "%s", data_file_path(file))));
    table->initialised = true;
    store_put(slot.store, slot.id, &STEAL(table)->object);
    return NULL;
}

const struct kernel_def lookup_file_kernels[] = {
    BOTH_VERSIONS("InitializeTableFromTextFile", file_compute, file_prepare),
    {0},
};
