#include "src/expr/operand.h"

#include "base/suggest.h"
#include "runtime/tensor/convert.h"

gdbg_status *operand_from_bool(bool value, struct operand *out) {
    out->form = FORM_ARRAY;
    return tensor_from(DT_BOOL, SCALAR_SHAPE, &value, &out->tensor);
}

gdbg_status *operand_from_int(int64_t value, struct operand *out) {
    out->form = FORM_NUMBER;
    return tensor_from(DT_INT64, SCALAR_SHAPE, &value, &out->tensor);
}

gdbg_status *operand_from_double(double value, struct operand *out) {
    out->form = FORM_NUMBER;
    return tensor_from(DT_FLOAT64, SCALAR_SHAPE, &value, &out->tensor);
}

static gdbg_status *mismatch(const gdbg_tensor *tensor, const char *name, const char *wanted) {
    return INVALID("%s must be %s, not %s%s", name, wanted, dtype_name(tensor->dtype),
                   tensor->shape.rank ? SHAPE_TEXT(&tensor->shape) : "");
}

gdbg_status *operand_int(struct operand operand, const char *name, int64_t *out) {
    const gdbg_tensor *tensor = operand.tensor;
    if (!tensor) return NULL;
    if (tensor->count != 1 || !(dtype_is_integer(tensor->dtype) || tensor->dtype == DT_BOOL)) {
        return mismatch(tensor, name, "an integer");
    }
    *out = tensor_int_at(tensor, 0);
    if (*out < 0 && tensor->dtype == DT_UINT64) *out = INT64_MAX;
    return NULL;
}

gdbg_status *operand_double(struct operand operand, const char *name, double *out) {
    const gdbg_tensor *tensor = operand.tensor;
    if (!tensor) return NULL;
    if (tensor->count != 1 || !dtype_is_numeric(tensor->dtype) || dtype_is_complex(tensor->dtype)) {
        return mismatch(tensor, name, "a number");
    }
    *out = tensor_double_at(tensor, 0);
    return NULL;
}

gdbg_status *operand_string(struct operand operand, const char *name, struct bytes *out) {
    const gdbg_tensor *tensor = operand.tensor;
    if (!tensor) return NULL;
    if (tensor->count != 1 || tensor->dtype != DT_STRING) return mismatch(tensor, name, "a string");
    *out = *(const struct bytes *)tensor->data;
    return NULL;
}

gdbg_status *operand_dtype(struct operand operand, enum dtype *out) {
    if (!operand.tensor) return NULL;
    struct bytes name = {0};
    TRY(operand_string(operand, "a dtype", &name));
    *out = dtype_from_python_name(name);
    if (*out != DT_INVALID) return NULL;
    struct suggestions near = {.wanted = name};
    for (int dtype = DT_FLOAT32; dtype < DT_REF; dtype++) {
        if (dtype_table[dtype].name) suggestions_offer(&near, dtype_table[dtype].name);
    }
    return suggestions_attach(&near, INVALID("there is no dtype '%.*s'", BYTES_ARGS(name)));
}

gdbg_status *operand_ints(struct operand operand, const char *name, struct shape *out) {
    const gdbg_tensor *tensor = operand.tensor;
    if (!tensor) return NULL;
    if (tensor->shape.rank > 1 || (tensor->count && !dtype_is_integer(tensor->dtype))) {
        return mismatch(tensor, name, "an integer or a list of integers");
    }
    out->rank = 0;
    for (size_t i = 0; i < tensor->count; i++) TRY(shape_append(out, tensor_int_at(tensor, i)));
    return NULL;
}

gdbg_status *operand_axis(struct operand operand, int64_t fallback, int rank, int *out) {
    TRY(operand_int(operand, "axis", &fallback));
    return shape_axis(fallback, rank, out);
}

gdbg_status *operand_convert(struct operand *operand, enum dtype dtype) {
    gdbg_tensor *converted = NULL;
    TRY(tensor_convert(operand->tensor, dtype, &converted));
    tensor_replace(&operand->tensor, converted);
    return NULL;
}

gdbg_status *operand_to_truth(struct operand *operand) {
    const gdbg_tensor *tensor = operand->tensor;
    operand->form = FORM_ARRAY;
    if (tensor->dtype != DT_STRING && !dtype_is_complex(tensor->dtype)) return operand_convert(operand, DT_BOOL);
    gdbg_tensor *truth = NULL;
    TRY(tensor_new(DT_BOOL, &tensor->shape, &truth));
    for (size_t i = 0; i < tensor->count; i++) {
        const void *element = tensor_element(tensor, i);
        ((uint8_t *)truth->data)[i] = tensor->dtype == DT_STRING      ? ((const struct bytes *)element)->size != 0
                                      : tensor->dtype == DT_COMPLEX64 ? *(const _Complex float *)element != 0
                                                                      : *(const _Complex double *)element != 0;
    }
    tensor_replace(&operand->tensor, truth);
    return NULL;
}

gdbg_status *operand_reshape(struct operand *operand, const struct shape *shape) {
    gdbg_tensor *view = NULL;
    TRY(tensor_view(operand->tensor, operand->tensor->dtype, shape, 0, &view));
    tensor_replace(&operand->tensor, view);
    operand->form = FORM_ARRAY;
    return NULL;
}

enum dtype dtype_from_python_name(struct bytes name) {
    if (bytes_is(name, "float") || bytes_is(name, "double")) return DT_FLOAT64;
    if (bytes_is(name, "int")) return DT_INT64;
    if (bytes_is(name, "complex")) return DT_COMPLEX128;
    if (bytes_is(name, "str")) return DT_STRING;
    return dtype_from_name(name);
}

// The size of the narrowest of NumPy's floats that holds a dtype, or each part of it.
static size_t float_size(enum dtype dtype) {
    if (dtype_is_complex(dtype)) return dtype_size(dtype) / 2;
    if (dtype_is_float(dtype)) return dtype == DT_FLOAT16 ? 2 : MAX(dtype_size(dtype), 4);
    return 2 * dtype_size(dtype);
}

enum dtype dtype_promote(enum dtype a, enum dtype b) {
    a = dtype_plain(a);
    b = dtype_plain(b);
    if (dtype_kind(a) > dtype_kind(b)) return dtype_promote(b, a);
    if (a == b || a == DT_BOOL) return b;
    size_t size = MAX(float_size(a), float_size(b));
    if (dtype_is_complex(b)) return size <= 4 ? DT_COMPLEX64 : DT_COMPLEX128;
    if (dtype_is_float(b)) return size <= 2 ? DT_FLOAT16 : size <= 4 ? DT_FLOAT32 : DT_FLOAT64;
    if (dtype_size(a) > dtype_size(b)) return a;
    if (dtype_kind(a) == dtype_kind(b)) return b;
    return size == 2 ? DT_INT16 : size == 4 ? DT_INT32 : size == 8 ? DT_INT64 : DT_FLOAT64; // signed, and twice b
}

enum dtype dtype_real_part(enum dtype dtype) {
    return dtype == DT_COMPLEX64 ? DT_FLOAT32 : dtype == DT_COMPLEX128 ? DT_FLOAT64 : dtype;
}

// A plain number changes an array's dtype only if it is of a higher kind.
static enum dtype meet_number(enum dtype array, enum dtype number) {
    if (array == DT_BOOL) return number;
    if (dtype_is_integer(number) || dtype_kind(number) <= dtype_kind(array)) return array;
    return dtype_is_float(array) ? dtype_promote(array, DT_COMPLEX64) : number;
}

gdbg_status *operands_common_dtype(const struct operand *operands, size_t count, enum dtype *out) {
    enum dtype arrays = DT_BOOL, numbers = DT_BOOL;
    size_t strings = 0;
    for (size_t i = 0; i < count; i++) {
        enum dtype dtype = operands[i].tensor->dtype, *common = operands[i].form == FORM_NUMBER ? &numbers : &arrays;
        if (dtype_kind(dtype) == KIND_OPAQUE) return INVALID("cannot compute with a %s", dtype_name(dtype));
        strings += dtype == DT_STRING;
        if (dtype != DT_STRING) *common = dtype_promote(*common, dtype);
    }
    if (strings && strings < count) return INVALID("cannot mix strings and numbers");
    *out = strings ? DT_STRING : meet_number(arrays, numbers);
    return NULL;
}

enum lane lane_of(enum dtype dtype) {
    if (dtype == DT_STRING) return LANE_STRING;
    if (dtype == DT_UINT64) return LANE_UNSIGNED;
    return dtype_is_complex(dtype) ? LANE_COMPLEX : dtype_is_float(dtype) ? LANE_REAL : LANE_SIGNED;
}

enum dtype lane_dtype(enum lane lane) {
    static const enum dtype dtypes[LANE_COUNT] = {DT_INT64, DT_UINT64, DT_FLOAT64, DT_COMPLEX128, DT_STRING};
    return dtypes[lane];
}
