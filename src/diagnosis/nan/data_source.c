#include "src/diagnosis/nan/data_source.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/kernels/data/lineage.h"

#include <inttypes.h>

void data_source_add_rows(const struct driver *driver, struct element element, struct data_source *out) {
    const struct trace_value *value = element.value;
    if (!driver || !value->step || !value->step->fed || !value->tensor || !value->tensor->shape.rank) return;
    const struct job *job = timeline_job(&driver->timeline, value->step->run);
    const struct feed *feed = job_find_feed(job, value->name);
    if (!feed || !feed->from_file || !value->tensor->count) return;
    size_t row_size = value->tensor->count / (size_t)value->tensor->shape.dims[0];
    uint64_t first = feed->batched ? job_rows(job, value->step->run).first : 0;
    if (feed->key) out->fed = feed->tensor;
    if (element.index != NO_INDEX) {
        out->rows[out->row_count++] = (int64_t)(first + element.index / row_size);
        return;
    }
    for (size_t i = 0; value->elements && i < value->tensor->count && out->row_count < MOST_ROWS_NAMED; i++) {
        if (!(value->elements[i] & BLAMED)) continue;
        out->rows[out->row_count++] = (int64_t)(first + i / row_size);
        i += row_size - 1 - i % row_size;
    }
}

// The text or the bytes that an element was parsed from. Each record of a batch gives as many elements.
static const struct bytes *parsed_record(struct element element) {
    const struct trace_step *step = element.value->step;
    const gdbg_tensor *records =
        step && node_parses(step->node) && step->input_count ? value_tensor(step->inputs[0]) : NULL;
    const gdbg_tensor *parsed = value_tensor(element.value);
    if (!records || records->dtype != DT_STRING || !records->count || !parsed || element.index >= parsed->count)
        return NULL;
    bool is_dense = parsed->shape.rank && (size_t)parsed->shape.dims[0] == records->count;
    if (records->count > 1 && !is_dense) return NULL;
    return (const struct bytes *)records->data + element.index / (parsed->count / records->count);
}

// A reader gives keys and values. Of records that are the same, the latest is taken.
static struct bytes key_of(const struct trace *trace, size_t before, struct bytes record) {
    for (size_t i = before; i-- > 0;) {
        const struct trace_step *step = trace->steps.items[i];
        if (node_purpose(step->node) != PURPOSE_READ_RECORDS) continue;
        const gdbg_tensor *keys = value_tensor(step->outputs[0]), *values = value_tensor(step->outputs[1]);
        for (size_t at = 0; keys && values && at < MIN(keys->count, values->count); at++) {
            if (bytes_equal(((const struct bytes *)values->data)[at], record))
                return ((const struct bytes *)keys->data)[at];
        }
    }
    return (struct bytes){0};
}

void data_source_find(const struct driver *driver, struct element element, struct data_source *out) {
    const struct trace_step *step = element.value ? element.value->step : NULL;
    if (!step) return;
    if (!out->row_count && element.index != NO_INDEX) data_source_add_rows(driver, element, out);
    const struct bytes *record = parsed_record(element);
    if (record) out->record = key_of(element.value->trace, step->order, *record);
    if (driver && step->runner) out->thread = driver_thread_name(driver, step->runner - 1);
}

void data_source_write(const struct data_source *source, struct text *out) {
    for (size_t i = 0; i < source->row_count; i++) {
        if (i == 0) text_printf(out, "row%s ", PLURAL(source->row_count));
        text_printf(out, "%s%" PRId64, i == 0 ? "" : i + 1 == source->row_count ? " and " : ", ", source->rows[i]);
    }
    if (source->row_count && source->fed.node)
        text_printf(out, " of what that step fed to %s%s", EDGE_ARGS(source->fed));
    else if (source->row_count)
        text_add(out, " of the feeds");
    if (source->row_count == MOST_ROWS_NAMED) text_add(out, ", and perhaps more");
    if (source->record.size) text_printf(out, "the record %.*s", BYTES_ARGS(source->record));
    if (source->element.lineage) {
        if (source->row_count) text_add(out, ", and ");
        lineage_describe(source->element.lineage, out);
        if (source->element.row >= 0) text_printf(out, ", which is row %" PRId64 " of its batch", source->element.row);
    }
    if (source->thread) text_printf(out, source->record.size ? ", on %s" : "the thread %s", source->thread);
}
