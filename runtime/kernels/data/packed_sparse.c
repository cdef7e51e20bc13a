// Sparse tensors to and from three variants, or three strings that each hold a TensorProto.
#include "runtime/codecs/tensor_proto.h"
#include "runtime/kernels/containers/packed.h"
#include "runtime/kernels/sparse/sparse_parts.h"
#include "runtime/kernels/strings/string_tools.h"

static gdbg_status *output_packed(struct kernel_call *call, const struct shape *shape, gdbg_tensor *const *parts) {
    if (call->out_ports[0].dtype == DT_VARIANT) return pack_tensors(shape, parts, 1, &call->out[0]);
    if (call->out_ports[0].dtype != DT_STRING) return INVALID("out_type must be string or variant");
    TRY(kernel_output(call, 0, shape));
    SCOPED(text) message = {0};
    for (size_t i = 0; i < call->out[0]->count; i++) {
        tensor_proto_encode(parts[i], &message);
        TRY(keep_text(call, &message, &tensor_strings(call->out[0])[i]));
    }
    return NULL;
}

static gdbg_status *serialize_compute(struct kernel_call *call) {
    for (int i = 0; i < PARTS; i++) TRY(kernel_expect_rank(call, i, i == INDICES ? 2 : 1));
    return output_packed(call, SHAPE(PARTS), call->in);
}

static gdbg_status *serialize_many_compute(struct kernel_call *call) {
    SCOPED(tensor_vector) parts = {0};
    TRY(sparse_parts_of_rows(call, &parts));
    return output_packed(call, SHAPE((int64_t)parts.count / PARTS, PARTS), parts.items);
}

static gdbg_status *unpack_part(const gdbg_tensor *packed, size_t index, gdbg_tensor **out) {
    if (packed->dtype == DT_STRING) return tensor_proto_decode(tensor_strings(packed)[index], out);
    gdbg_tensor *const *tensors = NULL;
    TRY(unpack_tensors(packed, index, 1, &tensors));
    *out = tensor_retain(tensors[0]);
    return NULL;
}

static gdbg_status *deserialize_compute(struct kernel_call *call) {
    const gdbg_tensor *packed = call->in[0];
    struct shape outer = packed->shape;
    if (packed->dtype != DT_STRING && packed->dtype != DT_VARIANT) return INVALID("it takes strings or variants");
    if (outer.rank == 0 || outer.dims[--outer.rank] != PARTS || packed->count == 0)
        return INVALID("serialized_sparse has shape %s, but must have rows of 3", SHAPE_TEXT(&packed->shape));
    SCOPED(tensor_vector) all = {0};
    TRY(tensor_vector_resize(&all, packed->count));
    for (size_t i = 0; i < packed->count; i++) TRY(unpack_part(packed, i, &all.items[i]));
    return sparse_output_joined(call, &outer, &all);
}

const struct kernel_def packed_sparse_kernels[] = {
    {"SerializeSparse", DT_ANY, serialize_compute},
    {"SerializeManySparse", DT_ANY, serialize_many_compute},
    {"DeserializeSparse", DT_ANY, deserialize_compute},
    {"DeserializeManySparse", DT_ANY, deserialize_compute},
    {0},
};
