#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "src/values/value.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>

enum { BLOCK = 256 };

static bool is_whole(enum dtype dtype) { return dtype_is_integer(dtype) || dtype == DT_BOOL; }

// A run of elements in two forms which together tell any two numbers apart.
struct cast_block {
    double complex rounded[BLOCK];
    int64_t whole[BLOCK];
};

static void load_block(struct cast_block *block, const gdbg_tensor *tensor, enum dtype whole, size_t at, size_t count) {
    const char *elements = tensor_element(tensor, at);
    convert_elements(block->rounded, DT_COMPLEX128, elements, tensor->dtype, count);
    convert_elements(block->whole, whole, elements, tensor->dtype, count);
}

// A float8 that has no infinity overflows to NaN.
static bool has_overflowed(double complex before, double complex after) {
    return (isfinite(creal(before)) && !isfinite(creal(after))) || (isfinite(cimag(before)) && !isfinite(cimag(after)));
}

// The index of the first element that the cast has changed in a way that matters, or the count.
static size_t find_change(const gdbg_tensor *before, gdbg_tensor *after) {
    bool exact = is_whole(before->dtype) || is_whole(after->dtype);
    bool drops_imaginary = dtype_is_complex(before->dtype) && !dtype_is_complex(after->dtype);
    // Nothing that this dtype is given comes out as an infinity, so its range is checked.
    bool saturates = after->dtype == DT_FLOAT4_E2M1FN;
    if (!exact && !drops_imaginary && !saturates && tensor_is_finite(NULL, after)) return before->count;
    enum dtype whole = before->dtype == DT_UINT64 || after->dtype == DT_UINT64 ? DT_UINT64 : DT_INT64;
    for (size_t at = 0; at < before->count; at += BLOCK) {
        size_t count = MIN(BLOCK, before->count - at);
        struct cast_block old, new;
        load_block(&old, before, whole, at, count);
        load_block(&new, after, whole, at, count);
        for (size_t i = 0; i < count; i++) {
            if (drops_imaginary && cimag(old.rounded[i]) != 0) return at + i;
            if (saturates && !(fabs(creal(old.rounded[i])) <= dtype_largest(after->dtype))) return at + i;
            if (has_overflowed(old.rounded[i], new.rounded[i])) return at + i;
            if (exact && (old.rounded[i] != new.rounded[i] || old.whole[i] != new.whole[i])) return at + i;
        }
    }
    return before->count;
}

static gdbg_status *describe_change(const gdbg_tensor *tensor, const gdbg_tensor *cast, size_t index) {
    enum dtype dtype = cast->dtype;
    bool overflows = dtype_largest(dtype) &&
                     (dtype_is_complex(dtype) ? !isfinite(tensor_double_at(cast, index))
                                              : fabs(tensor_double_at(tensor, index)) > dtype_largest(dtype));
    const char *name = dtype_name(dtype);
    if (dtype_is_complex(tensor->dtype)) {
        double complex value = 0;
        convert_elements(&value, DT_COMPLEX128, tensor_element(tensor, index), tensor->dtype, 1);
        return INVALID("%s cannot hold %g%+gj", name, creal(value), cimag(value));
    }
    if (dtype_is_float(tensor->dtype)) {
        return INVALID("%s cannot hold %.*g%s", name, tensor->dtype == DT_FLOAT64 ? 15 : 7,
                       tensor_double_at(tensor, index), overflows ? ", which is too large" : "");
    }
    int64_t value = tensor_int_at(tensor, index);
    bool negative = value < 0 && tensor->dtype != DT_UINT64;
    return INVALID("%s cannot hold the integer %s%" PRIu64 "%s", name, negative ? "-" : "",
                   negative ? -(uint64_t)value : (uint64_t)value,
                   is_whole(dtype) ? ""
                   : overflows     ? ", which is too large"
                                   : " exactly; give it as a float to have it rounded");
}

gdbg_status *value_cast(gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out) {
    if (dtype == DT_INVALID) dtype = tensor->dtype;
    if (tensor->count == 0 && dtype != tensor->dtype) return tensor_from(dtype, &tensor->shape, NULL, out);
    AUTO(gdbg_tensor) cast = NULL;
    TRY(tensor_convert(tensor, dtype, &cast));
    size_t index = cast == tensor ? tensor->count : find_change(tensor, cast);
    if (index < tensor->count) {
        gdbg_status *status = describe_change(tensor, cast, index);
        struct shape place = shape_coordinates(&tensor->shape, index);
        return place.rank ? status_prefix(status, "element %s", SHAPE_TEXT(&place)) : status;
    }
    *out = STEAL(cast);
    return NULL;
}
