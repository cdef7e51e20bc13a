// The values that expressions compute with, and NumPy 2's rules for their dtypes.
#pragma once

#include "runtime/tensor/tensor.h"

// What a value would be in Python. The elements are in a tensor whatever the form.
enum form {
    FORM_ARRAY,
    FORM_NUMBER, // a plain number, which adapts to the dtype of the array that it meets
    FORM_LIST,   // compared as a whole with another list or tuple
    FORM_TUPLE,  // as a list, but as a subscript it gives one index for each axis
};

struct operand {
    gdbg_tensor *tensor; // NULL for None, and for an argument that was left out
    enum form form;
};

static inline void operand_free(struct operand *operand) { tensor_release(STEAL(operand->tensor)); }
static inline struct operand operand_share(struct operand operand) {
    return (struct operand){tensor_retain(operand.tensor), operand.form};
}
static inline bool operand_is_sequence(struct operand operand) { return operand.form >= FORM_LIST; }

MUST_USE gdbg_status *operand_from_bool(bool value, struct operand *out);
MUST_USE gdbg_status *operand_from_int(int64_t value, struct operand *out);
MUST_USE gdbg_status *operand_from_double(double value, struct operand *out);

// These read an argument that the message calls `name`, and leave `*out` alone if it is None.
MUST_USE gdbg_status *operand_int(struct operand operand, const char *name, int64_t *out);
MUST_USE gdbg_status *operand_double(struct operand operand, const char *name, double *out);
MUST_USE gdbg_status *operand_string(struct operand operand, const char *name, struct bytes *out);
MUST_USE gdbg_status *operand_dtype(struct operand operand, enum dtype *out);
// One integer or a list of them, of any sign.
MUST_USE gdbg_status *operand_ints(struct operand operand, const char *name, struct shape *out);
// An axis of a tensor of `rank`; `fallback` stands in for None.
MUST_USE gdbg_status *operand_axis(struct operand operand, int64_t fallback, int rank, int *out);

MUST_USE gdbg_status *operand_convert(struct operand *operand, enum dtype dtype);
// Converts to bool. A string is true unless it is empty.
MUST_USE gdbg_status *operand_to_truth(struct operand *operand);
// Gives the same elements another shape, which must have as many.
MUST_USE gdbg_status *operand_reshape(struct operand *operand, const struct shape *shape);

// A tensor's dtype name, or Python's `float`, `int`, `complex` and `str`. DT_INVALID for other names.
enum dtype dtype_from_python_name(struct bytes name);
// The smallest dtype that holds both, which must be numeric.
enum dtype dtype_promote(enum dtype a, enum dtype b);
// float32 for complex64, and so on; a dtype that is not complex stays as it is.
enum dtype dtype_real_part(enum dtype dtype);
// The dtype in which operands meet.
MUST_USE gdbg_status *operands_common_dtype(const struct operand *operands, size_t count, enum dtype *out);

// Arithmetic is done in the widest type of each kind, a block at a time, and its results are narrowed. So a function
// needs a loop for each lane rather than for each dtype.
enum lane { LANE_SIGNED, LANE_UNSIGNED, LANE_REAL, LANE_COMPLEX, LANE_STRING, LANE_COUNT };
enum { BLOCK = 256 };

union value_block {
    uint8_t truth[BLOCK];
    int64_t integer[BLOCK];
    double real[BLOCK];
    _Complex double pair[BLOCK];
    struct bytes string[BLOCK];
};

enum lane lane_of(enum dtype dtype); // of a numeric or string dtype
enum dtype lane_dtype(enum lane lane);
