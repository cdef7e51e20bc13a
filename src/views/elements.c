#include "src/views/elements.h"

#include "base/interrupt.h"
#include "base/number.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

void corners_choose(const struct shape *shape, size_t most, int64_t kept[MAX_RANK]) {
    enum { MOST_IN_CORNERS = 5000 };
    bool whole = shape_span(shape, 0, shape->rank) <= most;
    size_t shown = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t ends = shown * 2 * CORNER <= MOST_IN_CORNERS ? CORNER : 1;
        kept[axis] = !whole && shape->dims[axis] > 2 * ends ? ends : 0;
        shown *= (size_t)(kept[axis] ? 2 * ends : shape->dims[axis]);
    }
}

static void complex_at(const gdbg_tensor *tensor, size_t index, double parts[2]) {
    convert_elements(parts, DT_COMPLEX128, tensor_element(tensor, index), tensor->dtype, 1);
}

bool element_is_bad(const gdbg_tensor *tensor, size_t index) {
    double parts[2] = {0};
    if (dtype_is_float(tensor->dtype) || dtype_is_complex(tensor->dtype)) complex_at(tensor, index, parts);
    return !isfinite(parts[0]) || !isfinite(parts[1]);
}

static void write_float(enum dtype dtype, double value, struct text *out) {
    if (dtype_size(dtype) <= 2 && isfinite(value) && value != trunc(value))
        text_printf(out, "%.*g", dtype == DT_FLOAT16 ? 5 : 4, value);
    else
        text_add(out, NUMBER_EXACT(value, dtype != DT_FLOAT64 && dtype != DT_COMPLEX128));
}

static void write_string(struct bytes string, bool alone, struct text *out) {
    size_t shown = MIN(string.size, alone ? 4000 : 60);
    text_add(out, "\"");
    text_add_printable(out, (struct bytes){string.data, shown});
    text_add(out, "\"");
    if (shown < string.size) text_printf(out, "... (%zu bytes)", string.size);
}

void element_write(const gdbg_tensor *tensor, size_t index, struct text *out) {
    double parts[2];
    switch (dtype_kind(tensor->dtype)) {
    case KIND_BOOL: text_add(out, tensor_int_at(tensor, index) ? "true" : "false"); break;
    case KIND_SIGNED: text_printf(out, "%" PRId64, tensor_int_at(tensor, index)); break;
    case KIND_UNSIGNED: text_printf(out, "%" PRIu64, (uint64_t)tensor_int_at(tensor, index)); break;
    case KIND_FLOAT: write_float(tensor->dtype, tensor_double_at(tensor, index), out); break;
    case KIND_COMPLEX:
        complex_at(tensor, index, parts);
        write_float(tensor->dtype, parts[0], out);
        text_add(out, signbit(parts[1]) && !isnan(parts[1]) ? "" : "+");
        write_float(tensor->dtype, parts[1], out);
        text_add(out, "j");
        break;
    case KIND_STRING: write_string(((const struct bytes *)tensor->data)[index], tensor->count == 1, out); break;
    default: text_printf(out, "<%s>", dtype_name(tensor->dtype));
    }
}

static void element_json(struct json *json, const char *key, const gdbg_tensor *tensor, size_t index) {
    double parts[2];
    switch (dtype_kind(tensor->dtype)) {
    case KIND_BOOL: json_bool(json, key, tensor_int_at(tensor, index)); break;
    case KIND_SIGNED: json_int(json, key, tensor_int_at(tensor, index)); break;
    case KIND_UNSIGNED: json_uint(json, key, (uint64_t)tensor_int_at(tensor, index)); break;
    case KIND_FLOAT: json_double(json, key, tensor_double_at(tensor, index)); break;
    case KIND_COMPLEX:
        complex_at(tensor, index, parts);
        json_open(json, key, '{');
        json_double(json, "real", parts[0]);
        json_double(json, "imag", parts[1]);
        json_close(json, '}');
        break;
    case KIND_STRING: json_bytes(json, key, ((const struct bytes *)tensor->data)[index]); break;
    default: json_nothing(json, key);
    }
}

// What has been written so far stands, with the rest left out.
static bool is_cut_short(const gdbg_tensor *tensor) {
    enum { MOST_WRITTEN_REGARDLESS = 1 << 16 };
    return tensor->count > MOST_WRITTEN_REGARDLESS && interrupt_is_pending();
}

static void axis_json(struct json *json, const char *key, const gdbg_tensor *tensor, const int64_t *kept, int axis,
                      size_t first) {
    if (axis == tensor->shape.rank) {
        element_json(json, key, tensor, first);
        return;
    }
    int64_t size = tensor->shape.dims[axis];
    size_t step = shape_span(&tensor->shape, axis + 1, tensor->shape.rank);
    json_open(json, key, '[');
    for (int64_t i = 0; i < size; i++) {
        if (is_cut_short(tensor)) {
            json_text(json, NULL, "...");
            break;
        }
        if (kept[axis] && i == kept[axis]) {
            json_text(json, NULL, "...");
            i = size - kept[axis];
        }
        axis_json(json, NULL, tensor, kept, axis + 1, first + (size_t)i * step);
    }
    json_close(json, ']');
}

void elements_json(struct json *json, const gdbg_tensor *tensor, size_t most) {
    // An empty tensor can still have a great many empty lists.
    struct shape lists = tensor->shape;
    for (int axis = 0; axis < lists.rank; axis++) {
        if (lists.dims[axis] == 0) lists.rank = axis;
    }
    int64_t kept[MAX_RANK] = {0};
    corners_choose(&lists, most, kept);
    axis_json(json, "value", tensor, kept, 0, 0);
    if (shape_span(&lists, 0, lists.rank) > most || is_cut_short(tensor)) json_bool(json, "elided", true);
}
