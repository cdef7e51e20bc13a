// The datasets that read records from files. The cursor's `index` is the file, and its `element` holds that one's name.
#include "runtime/kernels/data/cursor.h"

#include "runtime/kernels/io/csv.h"
#include "runtime/kernels/strings/string_tools.h"

static gdbg_tensor *file_names(const struct dataset *dataset) { return dataset_values(dataset, "filenames").items[0]; }

static gdbg_status *files_set_up(struct dataset *dataset) {
    if (file_names(dataset)->shape.rank > 1)
        return INVALID("filenames must be a scalar or a vector, not %s", SHAPE_TEXT(&file_names(dataset)->shape));
    struct bytes name = {0};
    TRY(dataset_string(dataset, "compression_type", &name));
    if (name.size && !bytes_is(name, "GZIP") && !bytes_is(name, "ZLIB"))
        return status_new(GDBG_UNIMPLEMENTED, "gdbg reads GZIP and ZLIB, but not '%.*s'", BYTES_ARGS(name));
    dataset->settings.compression = !name.size               ? COMPRESSION_NONE
                                    : bytes_is(name, "GZIP") ? COMPRESSION_GZIP
                                                             : COMPRESSION_ZLIB;
    return NULL;
}

static gdbg_status *open_file(const struct pull *pull, struct cursor *cursor) {
    const struct dataset *dataset = cursor->dataset;
    AUTO(gdbg_tensor) name = NULL;
    TRY(tensor_from(DT_STRING, SCALAR_SHAPE, tensor_element(file_names(dataset), (size_t)cursor->at.index), &name));
    data_element_release(STEAL(cursor->at.element));
    TRY(data_element_of(&name, 1, lineage_new(LINEAGE_GENERATED, dataset->node, 0, 0), &cursor->at.element));
    return data_file_open(pull->call->env, tensor_strings(name)[0], (enum compression)dataset->settings.compression,
                          &cursor->at.file);
}

static void close_file(struct cursor *cursor) {
    data_file_release(STEAL(cursor->at.file));
    cursor->at.record = (struct reader_cursor){0};
    cursor->at.index++;
}

// Leaves `*out` NULL at the end of the file. It must count the record in the cursor's `record.number`.
typedef gdbg_status *record_reader(struct cursor *cursor, gdbg_tensor **out);

// A file that fails is given up, so that a pipeline that ignores errors goes on with the next.
static gdbg_status *read_record(struct pull *pull, struct cursor *cursor, record_reader *read, gdbg_tensor **out) {
    while (!*out && (size_t)cursor->at.index < file_names(cursor->dataset)->count) {
        if (!cursor->at.file || cursor->dataset->settings.compression) TRY(pull_must_be_real(pull));
        gdbg_status *status = cursor->at.file ? NULL : open_file(pull, cursor);
        if (!status && pull->foresees)
            status = read(cursor, out); // what it gives is used only if the real reading gives the same
        else if (!status)
            status = data_file_check(pull->call->env, cursor->at.file, read(cursor, out));
        if (status ? error_can_be_caught(status) : !*out) close_file(cursor);
        TRY(stage_error(cursor, status));
    }
    return NULL;
}

static struct data_lineage *record_lineage(const struct cursor *cursor, const char *unit, size_t number) {
    struct data_lineage *lineage = lineage_new(LINEAGE_RECORD, cursor->dataset->node, (int64_t)number, 0);
    if (lineage) lineage->file = tensor_retain(cursor->at.element->components[0]);
    if (lineage) lineage->unit = unit;
    return lineage;
}

static gdbg_status *give_record(struct pull *pull, struct cursor *cursor, record_reader *read, const char *unit,
                                struct data_element **out) {
    AUTO(gdbg_tensor) record = NULL;
    TRY(read_record(pull, cursor, read, &record));
    return record ? data_element_of(&record, 1, record_lineage(cursor, unit, cursor->at.record.number), out) : NULL;
}

static void files_describe(const struct cursor *cursor, struct text *out) {
    const gdbg_tensor *names = file_names(cursor->dataset);
    if (names->count == 0) return;
    size_t index = MIN((size_t)cursor->at.index, names->count - 1);
    text_add_printable(out, tensor_strings(names)[index]);
    if (names->count > 1) text_printf(out, ", file %zu of %zu", index + 1, names->count);
}

// TFRecord

static gdbg_status *read_tf_record(struct cursor *cursor, gdbg_tensor **out) {
    struct reader_cursor *place = &cursor->at.record;
    struct file_record record;
    gdbg_status *error =
        reader_next(&(struct reader_format){READER_TF_RECORD}, (struct bytes){0}, cursor->at.file, place, &record);
    if (error) return status_append(error, "\nThat is record %zu of the file.", place->number + 1);
    place->number += record.found;
    return record.found ? tensor_from(DT_STRING, SCALAR_SHAPE, &record.value, out) : NULL;
}

static gdbg_status *tf_record_set_up(struct dataset *dataset) {
    struct tensor_span offsets = dataset_values(dataset, "byte_offsets");
    for (size_t i = 0; offsets.count && i < offsets.items[0]->count; i++) {
        if (((const int64_t *)offsets.items[0]->data)[i])
            return status_new(GDBG_UNIMPLEMENTED, "gdbg reads files from their start, and takes no byte_offsets");
    }
    return files_set_up(dataset);
}

static gdbg_status *tf_record_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    return give_record(pull, cursor, read_tf_record, "record", out);
}

// Lines

// The length of the first record of `rest`, with its end; 0 if that is not there.
typedef size_t record_measure(const struct dataset *dataset, struct bytes rest);

// The next record with its end, or the rest of the file.
static gdbg_status *view_record(struct cursor *cursor, record_measure *measure, struct bytes *out) {
    for (size_t wanted = 1;; wanted = 2 * out->size + 1) {
        TRY(data_file_view(cursor->at.file, cursor->at.record.offset, wanted, out));
        size_t size = measure(cursor->dataset, *out);
        if (!size && out->size >= wanted) continue;
        if (size) out->size = size;
        cursor->at.record.offset += out->size;
        return NULL;
    }
}

static size_t measure_line(const struct dataset *dataset, struct bytes rest) {
    (void)dataset;
    const char *end = rest.size ? memchr(rest.data, '\n', rest.size) : NULL;
    return end ? (size_t)(end - rest.data) + 1 : 0;
}

// TensorFlow drops every carriage return.
static gdbg_status *read_line(struct cursor *cursor, gdbg_tensor **out) {
    struct bytes raw;
    TRY(view_record(cursor, measure_line, &raw));
    SCOPED(text) line = {0};
    for (size_t at = 0, start = 0; at <= raw.size; at++) {
        if (at < raw.size && raw.data[at] != '\r' && raw.data[at] != '\n') continue;
        if (at > start) text_append(&line, raw.data + start, at - start);
        start = at + 1;
    }
    TRY(text_status(&line));
    if (line.size == 0 && (raw.size == 0 || raw.data[raw.size - 1] != '\n')) return NULL;
    cursor->at.record.number++;
    return tensor_from(DT_STRING, SCALAR_SHAPE, (struct bytes[]){text_bytes(&line)}, out);
}

static gdbg_status *lines_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    return give_record(pull, cursor, read_line, "line", out);
}

// Records of one length. The settings have the bytes of the header as `start`, of a record as `count` and of the footer
// as `shift`.

static gdbg_status *fixed_set_up(struct dataset *dataset) {
    TRY(dataset_int(dataset, "header_bytes", 0, &dataset->settings.start));
    TRY(dataset_int(dataset, "record_bytes", 1, &dataset->settings.count));
    TRY(dataset_int(dataset, "footer_bytes", 0, &dataset->settings.shift));
    return files_set_up(dataset);
}

static gdbg_status *check_length(struct data_file *file, const struct reader_format *format) {
    struct bytes all;
    TRY(data_file_view(file, 0, SIZE_MAX, &all));
    size_t frame = format->header_bytes + format->footer_bytes;
    if (all.size >= frame && (all.size - frame) % format->record_bytes == 0) return NULL;
    return INVALID("%s: its %zu bytes are not a header of %zu, records of %zu and a footer of %zu",
                   data_file_path(file), all.size, format->header_bytes, format->record_bytes, format->footer_bytes);
}

static gdbg_status *read_fixed(struct cursor *cursor, gdbg_tensor **out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    struct reader_format format = {READER_FIXED_LENGTH, .header_bytes = (size_t)settings->start,
                                   .record_bytes = (size_t)settings->count, .footer_bytes = (size_t)settings->shift};
    if (cursor->at.record.number == 0 && !settings->compression) TRY(check_length(cursor->at.file, &format));
    struct file_record record;
    gdbg_status *error = reader_next(&format, (struct bytes){0}, cursor->at.file, &cursor->at.record, &record);
    if (error && error->code == GDBG_OUT_OF_RANGE) error->code = GDBG_DATA_LOSS; // it is not the end of the data
    return error || !record.found ? error : tensor_from(DT_STRING, SCALAR_SHAPE, &record.value, out);
}

static gdbg_status *fixed_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    return give_record(pull, cursor, read_fixed, "record", out);
}

// CSV. The settings have the delimiter as `step`, and whether fields may be quoted as `shift`. The cursor's
// `record.number` counts lines, and its `taken` is the line on which the last record began.

// The columns of the outputs, if not all are wanted. `params->width` is set if the others were named.
static gdbg_status *choose_columns(const struct dataset *dataset, int64_t *columns, struct csv_params *params) {
    struct tensor_span excluded = dataset_values(dataset, "exclude_cols");
    const gdbg_tensor *given = dataset_values(dataset, "select_cols").items[0];
    size_t outputs = (size_t)dataset_values(dataset, "record_defaults").count;
    bool excludes = excluded.count && excluded.items[0]->count;
    if (excludes && given->count) return INVALID("it has both select_cols and exclude_cols");
    if (given->count && given->count != outputs)
        return INVALID("select_cols has %zu columns, but there are %zu outputs", given->count, outputs);
    if (excludes) given = excluded.items[0];
    const int64_t *numbers = given->data;
    for (size_t i = 0; i < given->count; i++) {
        if (numbers[i] <= (i ? numbers[i - 1] : -1)) return INVALID("the columns must rise from 0 or more");
    }
    params->columns = excludes ? columns : given->count ? numbers : NULL;
    size_t skipped = 0;
    for (size_t i = 0; excludes && i <= outputs; i++) {
        while (skipped < given->count && numbers[skipped] == (int64_t)(i + skipped)) skipped++;
        *(i < outputs ? &columns[i] : &params->width) = (int64_t)(i + skipped);
    }
    return NULL;
}

static gdbg_status *csv_set_up(struct dataset *dataset) {
    struct bytes delimiter = {0};
    TRY(dataset_string(dataset, "field_delim", &delimiter));
    if (delimiter.size != 1) return INVALID("field_delim is '%.*s', but must be one byte", BYTES_ARGS(delimiter));
    dataset->settings.step = (uint8_t)delimiter.data[0];
    TRY(dataset_int(dataset, "use_quote_delim", 0, &dataset->settings.shift));
    TRY(dataset_int(dataset, "header", 0, &dataset->settings.start));
    return files_set_up(dataset);
}

// A quote counts only at the start of a field, or inside one that starts so. A record ends with LF, CRLF or CR.
static size_t measure_csv(const struct dataset *dataset, struct bytes rest) {
    bool at_start = true, was_quoted = false, in_quotes = false;
    for (size_t at = 0; at < rest.size; at++) {
        char c = rest.data[at];
        if (at_start) was_quoted = c == '"' && dataset->settings.shift;
        in_quotes ^= was_quoted && c == '"';
        at_start = !in_quotes && (uint8_t)c == dataset->settings.step;
        if (in_quotes || (c != '\n' && c != '\r')) continue;
        if (c == '\r' && at + 1 == rest.size) return 0;
        return at + 1 + (c == '\r' && rest.data[at + 1] == '\n');
    }
    return 0;
}

static gdbg_status *read_csv(struct cursor *cursor, gdbg_tensor **out) {
    struct reader_cursor *place = &cursor->at.record;
    struct bytes record;
    do {
        cursor->at.taken = (int64_t)place->number + 1;
        TRY(view_record(cursor, measure_csv, &record));
        if (record.size == 0 && place->number == 0 && cursor->dataset->settings.start)
            return INVALID("%s: it is empty, and has no header", data_file_path(cursor->at.file));
        if (record.size == 0) return NULL;
        record.size -= record.data[record.size - 1] == '\n';
        record.size -= record.size && record.data[record.size - 1] == '\r';
        place->number++;
        for (size_t at = 0; at < record.size; at++) place->number += record.data[at] == '\n';
    } while (cursor->at.taken == 1 && cursor->dataset->settings.start);
    return tensor_from(DT_STRING, SCALAR_SHAPE, &record, out);
}

static gdbg_status *decode_csv(struct pull *pull, const struct dataset *dataset, gdbg_tensor *record,
                               struct data_element *element) {
    struct csv_params params = {(char)dataset->settings.step, dataset->settings.shift, .has_empty_field = true};
    AUTO_FREE int64_t *columns = NULL;
    TRY(NEW(columns, element->count));
    TRY(dataset_string(dataset, "na_value", &params.missing));
    TRY(choose_columns(dataset, columns, &params));
    return csv_decode(pull->call, &params, record, dataset_values(dataset, "record_defaults").items, element->count,
                      element->components);
}

static gdbg_status *csv_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    AUTO(gdbg_tensor) record = NULL;
    TRY(read_record(pull, cursor, read_csv, &record));
    if (!record) return NULL;
    AUTO(data_element) element = NULL;
    TRY(data_element_new(dataset_values(cursor->dataset, "record_defaults").count,
                         record_lineage(cursor, "line", (size_t)cursor->at.taken), &element));
    TRY(lineage_explain(element->lineage, stage_error(cursor, decode_csv(pull, cursor->dataset, record, element))));
    *out = STEAL(element);
    return NULL;
}

static const struct data_stage tf_record_stage = {"TFRecordDataset", tf_record_set_up, tf_record_next,
                                                  .describe = files_describe};
static const struct data_stage lines_stage = {"TextLineDataset", files_set_up, lines_next, .describe = files_describe};
static const struct data_stage fixed_stage = {"FixedLengthRecordDataset", fixed_set_up, fixed_next,
                                              .describe = files_describe};
static const struct data_stage csv_stage = {"CsvDataset", csv_set_up, csv_next, .describe = files_describe};

const struct kernel_def data_file_kernels[] = {
    {DATASET_ROW("TFRecordDataset", &tf_record_stage)},
    {DATASET_ROW("TFRecordDatasetV2", &tf_record_stage)},
    {DATASET_ROW("TextLineDataset", &lines_stage)},
    {DATASET_ROW("FixedLengthRecordDataset", &fixed_stage)},
    {DATASET_ROW("FixedLengthRecordDatasetV2", &fixed_stage)},
    {DATASET_ROW("CSVDataset", &csv_stage)},
    {DATASET_ROW("CSVDatasetV2", &csv_stage)},
    {DATASET_ROW("ExperimentalCSVDataset", &csv_stage)},
    {0},
};
