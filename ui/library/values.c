// The public calls on statuses and tensors.
#include "ui/library/values.h"

#include "base/memory.h"
#include "src/values/value.h"
#include "ui/library/api_entry.h"

#define SAME(public, own) _Static_assert((int)(public) == (int)(own), #public " is a promise")
SAME(GDBG_ERROR_DATA_LOSS, GDBG_DATA_LOSS);
SAME(GDBG_ERROR_DEADLOCK, GDBG_DEADLOCK);
SAME(GDBG_FLOAT4_E2M1FN, DT_FLOAT4_E2M1FN);
SAME(GDBG_FLOAT8_E8M0FNU, DT_FLOAT8_E8M0FNU);

const char *gdbg_version(void) { return GDBG_VERSION; }

// Statuses

gdbg_error gdbg_status_code(const gdbg_status *status) { return status ? (gdbg_error)status->code : GDBG_ERROR_NONE; }

const char *gdbg_status_message(const gdbg_status *status) { return status ? status->message : ""; }

const char *gdbg_status_detail(const gdbg_status *status, gdbg_detail detail) {
    static const enum status_detail own[] = {
        [GDBG_DETAIL_NODE] = STATUS_NODE,     [GDBG_DETAIL_FUNCTION] = STATUS_FUNCTION,
        [GDBG_DETAIL_ORIGIN] = STATUS_ORIGIN, [GDBG_DETAIL_QUEUE] = STATUS_QUEUE,
        [GDBG_DETAIL_THREAD] = STATUS_THREAD, [GDBG_DETAIL_SUGGESTIONS] = STATUS_SUGGESTIONS};
    return status && (size_t)detail < ARRAY_SIZE(own) ? status->details[own[detail]] : NULL;
}

void gdbg_status_free(gdbg_status *status) { status_free(status); }

gdbg_status *gdbg_status_new(gdbg_error code, const char *message) {
    return code ? status_new((gdbg_code)code, "%s", message ? message : "") : NULL;
}

const char *gdbg_error_name(gdbg_error code) { return status_code_name((gdbg_code)code); }

// Tensors

static enum dtype own_dtype(gdbg_dtype dtype) { return (size_t)dtype < DT_REF ? dtype_from_number(dtype) : DT_INVALID; }

const char *gdbg_dtype_name(gdbg_dtype dtype) { return dtype_name(own_dtype(dtype)); }

static gdbg_status *make_shape(const int64_t *dims, size_t rank, struct shape *shape, size_t *count) {
    if (rank && !dims) return INVALID("a tensor of rank %zu needs its dimensions", rank);
    for (size_t i = 0; i < rank; i++) TRY(shape_append(shape, dims[i]));
    return shape_count(shape, count);
}

gdbg_status *gdbg_tensor_new(gdbg_dtype dtype, const int64_t *dims, size_t rank, const void *data, size_t size,
                             gdbg_tensor **out) {
    REQUIRE(out);
    if (size) REQUIRE(data);
    enum dtype own = own_dtype(dtype);
    if (own == DT_INVALID) return INVALID("%d is not a dtype", (int)dtype);
    if (!dtype_is_numeric(own)) return INVALID("a %s tensor cannot be made from bytes", dtype_name(own));
    struct shape shape = {0};
    size_t count = 0;
    TRY(make_shape(dims, rank, &shape, &count));
    if (size != count * dtype_size(own)) {
        return INVALID("a %s tensor of shape %s has %zu bytes, not %zu", dtype_name(own), SHAPE_TEXT(&shape),
                       count * dtype_size(own), size);
    }
    TRY(tensor_from(own, &shape, data, out));
    uint8_t *truths = (*out)->data;
    for (size_t i = 0; own == DT_BOOL && i < count; i++) truths[i] = truths[i] != 0;
    return NULL;
}

gdbg_status *gdbg_tensor_new_strings(const int64_t *dims, size_t rank, const char *const *strings, const size_t *sizes,
                                     size_t count, gdbg_tensor **out) {
    REQUIRE(out);
    if (count) REQUIRE(strings);
    struct shape shape = {0};
    size_t needed = 0;
    TRY(make_shape(dims, rank, &shape, &needed));
    if (count != needed)
        return INVALID("a tensor of shape %s has %zu strings, not %zu", SHAPE_TEXT(&shape), needed, count);
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(DT_STRING, &shape, &tensor));
    for (size_t i = 0; i < count; i++) {
        if (!strings[i]) return INVALID("string %zu is NULL", i);
        ((struct bytes *)tensor->data)[i] = sizes ? (struct bytes){strings[i], sizes[i]} : bytes_of(strings[i]);
    }
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *string_vector(const char *const *strings, size_t count, gdbg_tensor **out) {
    return gdbg_tensor_new_strings(&(int64_t){(int64_t)count}, 1, strings, NULL, count, out);
}

gdbg_status *gdbg_tensor_cast(const gdbg_tensor *tensor, gdbg_dtype dtype, gdbg_tensor **out) {
    REQUIRE(tensor);
    REQUIRE(out);
    if (own_dtype(dtype) == DT_INVALID) return INVALID("%d is not a dtype", (int)dtype);
    SCOPED(api_entry) api = api_enter();
    return value_cast((gdbg_tensor *)tensor, own_dtype(dtype), out);
}

gdbg_tensor *gdbg_tensor_retain(const gdbg_tensor *tensor) { return tensor_retain((gdbg_tensor *)tensor); }

void gdbg_tensor_release(gdbg_tensor *tensor) { tensor_release(tensor); }

gdbg_dtype gdbg_tensor_dtype(const gdbg_tensor *tensor) { return (gdbg_dtype)tensor->dtype; }

size_t gdbg_tensor_rank(const gdbg_tensor *tensor) { return (size_t)tensor->shape.rank; }

const int64_t *gdbg_tensor_dims(const gdbg_tensor *tensor) { return tensor->shape.dims; }

size_t gdbg_tensor_count(const gdbg_tensor *tensor) { return tensor->count; }

const void *gdbg_tensor_data(const gdbg_tensor *tensor) {
    return dtype_is_numeric(tensor->dtype) ? tensor->data : NULL;
}

size_t gdbg_tensor_size(const gdbg_tensor *tensor) { return dtype_is_numeric(tensor->dtype) ? tensor_size(tensor) : 0; }

const char *gdbg_tensor_string(const gdbg_tensor *tensor, size_t index, size_t *size) {
    bool exists = tensor->dtype == DT_STRING && index < tensor->count;
    struct bytes string = exists ? ((const struct bytes *)tensor->data)[index] : (struct bytes){0};
    if (size) *size = string.size;
    return exists && !string.size ? "" : string.data;
}
