#include "runtime/import/onnx/types.h"

#include "proto/message.h"
#include "proto/onnx.fields.h"
#include "proto/onnx.pb-c.h"
#include "proto/wire.h"

// By ONNX's number.
static const struct {
    const char *name;
    enum dtype dtype;
} dtypes[] = {
    {"UNDEFINED", DT_INVALID},
    {"FLOAT", DT_FLOAT32},
    {"UINT8", DT_UINT8},
    {"INT8", DT_INT8},
    {"UINT16", DT_UINT16},
    {"INT16", DT_INT16},
    {"INT32", DT_INT32},
    {"INT64", DT_INT64},
    {"STRING", DT_STRING},
    {"BOOL", DT_BOOL},
    {"FLOAT16", DT_FLOAT16},
    {"DOUBLE", DT_FLOAT64},
    {"UINT32", DT_UINT32},
    {"UINT64", DT_UINT64},
    {"COMPLEX64", DT_COMPLEX64},
    {"COMPLEX128", DT_COMPLEX128},
    {"BFLOAT16", DT_BFLOAT16},
    {"FLOAT8E4M3FN", DT_FLOAT8_E4M3FN},
    {"FLOAT8E4M3FNUZ", DT_FLOAT8_E4M3FNUZ},
    {"FLOAT8E5M2", DT_FLOAT8_E5M2},
    {"FLOAT8E5M2FNUZ", DT_FLOAT8_E5M2FNUZ},
    {"UINT4", DT_UINT4},
    {"INT4", DT_INT4},
    {"FLOAT4E2M1", DT_FLOAT4_E2M1FN},
    {"FLOAT8E8M0", DT_FLOAT8_E8M0FNU},
    {"UINT2", DT_UINT2},
    {"INT2", DT_INT2},
};

enum dtype onnx_dtype(int64_t number) {
    return (uint64_t)number < ARRAY_SIZE(dtypes) ? dtypes[number].dtype : DT_INVALID;
}

enum dtype onnx_dtype_named(struct bytes name) {
    for (size_t i = 0; i < ARRAY_SIZE(dtypes); i++) {
        if (bytes_is(name, dtypes[i].name)) return dtypes[i].dtype;
    }
    return DT_INVALID;
}

int onnx_dtype_number(enum dtype dtype) {
    int number = ARRAY_SIZE(dtypes) - 1;
    while (number && dtypes[number].dtype != dtype) number--;
    return number;
}

// Some exporters write -1 for a size that varies.
static gdbg_status *read_shape(struct onnx_importer *importer, const Pb__Onnx__ShapeProto *shape,
                               struct onnx_type *out) {
    if (!shape || shape->n_dim > MAX_RANK) return NULL;
    const char **names = NULL;
    TRY(ARENA_NEW(&importer->model->arena, names, shape->n_dim));
    out->dimension_names = names;
    out->shape.rank = (int)shape->n_dim;
    for (size_t i = 0; i < shape->n_dim; i++) {
        const Pb__Onnx__ShapeProto__Dimension *dim = shape->dim[i];
        bool is_fixed = dim->has_dim_value && dim->dim_value >= 0;
        out->shape.dims[i] = is_fixed ? dim->dim_value : SHAPE_UNKNOWN;
        if (!is_fixed && *dim->dim_param) TRY(onnx_copy_name(importer, bytes_of(dim->dim_param), &names[i]));
    }
    return NULL;
}

gdbg_status *onnx_read_type(struct onnx_importer *importer, struct bytes message, struct onnx_type *out) {
    *out = (struct onnx_type){.shape.rank = SHAPE_UNKNOWN};
    const Pb__Onnx__TypeProto *type = NULL;
    TRY(message_unpack(&importer->arena, &pb__onnx__type_proto__descriptor, message, &type));
    unsigned containers = 0;
    if (type->optional_type) {
        containers |= CONTAINER_OPTIONAL;
        type = type->optional_type->elem_type;
    }
    if (type && type->sequence_type) {
        containers |= CONTAINER_SEQUENCE;
        type = type->sequence_type->elem_type;
    }
    const Pb__Onnx__TypeProto__Tensor *tensor = type ? type->tensor_type : NULL;
    out->port = port_holding(tensor ? onnx_dtype(tensor->elem_type) : DT_INVALID, containers);
    if (tensor && tensor->elem_type && !onnx_dtype(tensor->elem_type)) {
        return ALLOCATED(out->problem =
                             arena_printf(&importer->model->arena, "its dtype, number %d, is not one that gdbg knows",
                                          tensor->elem_type));
    }
    if (type && (type->map_type || type->sparse_tensor_type || type->sequence_type || type->optional_type)) {
        out->port.dtype = DT_VARIANT;
        out->problem = "gdbg has no maps, sparse values or nested sequences";
    }
    return tensor && !containers ? read_shape(importer, tensor->shape, out) : NULL;
}

gdbg_status *onnx_declare_value(struct onnx_scope *scope, struct bytes message, const char **name,
                                const struct onnx_type **type) {
    struct bytes written_name = {0}, written_type = {0};
    TRY(wire_find(message, VALUE_INFO_NAME, &written_name));
    TRY(wire_find(message, VALUE_INFO_TYPE, &written_type));
    TRY(onnx_copy_name(scope->importer, written_name, name));
    struct onnx_type *read = NULL;
    TRY(ARENA_NEW(&scope->importer->arena, read, 1));
    TRY(status_prefix(onnx_read_type(scope->importer, written_type, read), "the type of '%s'", *name));
    *type = read;
    if (!read->port.dtype || strmap_get(&scope->declared, bytes_of(*name))) return NULL;
    return strmap_put(&scope->declared, bytes_of(*name), read);
}
