// Ops that turn strings into numbers, and tensors into strings and back.
#include "runtime/codecs/tensor_proto.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/strings/string_tools.h"

static void swap_bytes(gdbg_tensor *tensor) {
    size_t size = dtype_size(tensor->dtype) / (dtype_is_complex(tensor->dtype) ? 2 : 1);
    for (char *number = tensor->data, *end = number + tensor_size(tensor); number < end; number += size) {
        for (size_t i = 0; i < size / 2; i++) {
            char byte = number[i];
            number[i] = number[size - 1 - i];
            number[size - 1 - i] = byte;
        }
    }
}

// The number of bytes that each string gives.
static gdbg_status *raw_row_size(const struct kernel_call *call, size_t *out) {
    if (call->in_count > 1) {
        int64_t length = 0;
        TRY(kernel_expect_rank(call, 1, 0));
        TRY(kernel_int(call, 1, &length));
        *out = (size_t)length;
        return length > 0 ? NULL : INVALID("fixed_length is %lld, but must be positive", (long long)length);
    }
    const struct bytes *strings = tensor_strings(call->in[0]);
    *out = call->in[0]->count ? strings[0].size : 0;
    for (size_t i = 1; i < call->in[0]->count; i++) {
        if (strings[i].size != *out)
            return INVALID("string %zu has %zu bytes and string 0 has %zu, but all must be as long", i, strings[i].size,
                           *out);
    }
    return NULL;
}

struct decode_raw_params {
    bool little_endian;
};

static gdbg_status *decode_raw_prepare(struct kernel_setup *setup) {
    struct decode_raw_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->little_endian = attr_bool(setup->node, "little_endian");
    return NULL;
}

static gdbg_status *decode_raw_compute(struct kernel_call *call) {
    const struct decode_raw_params *params = call->params;
    enum dtype dtype = call->out_ports[0].dtype;
    if (!dtype_is_numeric(dtype)) return INVALID("bytes cannot be decoded as %s", dtype_name(dtype));
    size_t row_size = 0;
    TRY(raw_row_size(call, &row_size));
    if (row_size % dtype_size(dtype)) {
        return INVALID("%zu bytes are no whole number of %s elements, which have %zu each", row_size, dtype_name(dtype),
                       dtype_size(dtype));
    }
    struct shape shape = call->in[0]->shape;
    TRY(shape_append(&shape, (int64_t)(row_size / dtype_size(dtype))));
    TRY(kernel_output(call, 0, &shape));
    char *row = call->out[0]->data;
    for (size_t i = 0; i < call->in[0]->count; i++, row += row_size) {
        struct bytes string = tensor_strings(call->in[0])[i];
        size_t size = MIN(string.size, row_size);
        memory_copy(row, string.data, size);
        memory_clear(row + size, row_size - size);
    }
    if (dtype_size(dtype) > 1 && !params->little_endian) swap_bytes(call->out[0]);
    tensor_normalize_bools(call->out[0]);
    return NULL;
}

static gdbg_status *to_number_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[0]->shape));
    gdbg_tensor *out = call->out[0];
    for (size_t i = 0; i < out->count; i++) {
        TRY(parse_number(tensor_strings(call->in[0])[i], out->dtype, tensor_element(out, i)));
    }
    return NULL;
}

static gdbg_status *serialize_compute(struct kernel_call *call) {
    if (dtype_kind(call->in[0]->dtype) == KIND_OPAQUE)
        return status_new(GDBG_UNIMPLEMENTED, "a %s tensor cannot be serialised", dtype_name(call->in[0]->dtype));
    SCOPED(text) message = {0};
    tensor_proto_encode(call->in[0], &message);
    return output_text(call, &message);
}

static gdbg_status *parse_tensor_compute(struct kernel_call *call) {
    struct bytes message;
    TRY(scalar_string(call, 0, &message));
    gdbg_status *status = tensor_proto_decode(message, &call->out[0]);
    if (status && status->code == GDBG_DATA_LOSS) status->code = GDBG_INVALID_ARGUMENT;
    TRY(status_prefix(status, "the string is not a serialised tensor"));
    if (call->out[0]->dtype == call->out_ports[0].dtype) return NULL;
    return INVALID("the serialised tensor is %s, but out_type is %s", dtype_name(call->out[0]->dtype),
                   dtype_name(call->out_ports[0].dtype));
}

const struct kernel_def decode_kernels[] = {
    {"DecodeRaw", DT_ANY, decode_raw_compute, decode_raw_prepare},
    {"DecodePaddedRaw", DT_ANY, decode_raw_compute, decode_raw_prepare},
    {"StringToNumber", DT_ANY, to_number_compute},
    {"SerializeTensor", DT_ANY, serialize_compute},
    {"ParseTensor", DT_ANY, parse_tensor_compute},
    {0},
};
