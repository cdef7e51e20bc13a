#include "runtime/kernels/containers/packed.h"

#include "runtime/kernels/containers/variant.h"

gdbg_status *pack_tensors(const struct shape *shape, gdbg_tensor *const *tensors, size_t each, gdbg_tensor **out) {
    AUTO(gdbg_tensor) variants = NULL;
    TRY(tensor_new(DT_VARIANT, shape, &variants));
    TRY(tensor_seal(variants)); // so that it owns what is put into it
    for (size_t i = 0; i < variants->count * each; i++) {
        if (tensors[i]->dtype == DT_VARIANT)
            return status_new(GDBG_UNIMPLEMENTED, "a sparse or ragged tensor of variants cannot be packed");
        struct object **element = &variant_objects(variants)[i / each];
        if (!*element) TRY(ALLOCATED(*element = (struct object *)variant_new(&packed_type)));
        TRY(tensor_seal(tensors[i]));
        TRY(tensor_vector_extend(&((struct variant *)*element)->elements, &tensors[i], 1));
    }
    *out = STEAL(variants);
    return NULL;
}

gdbg_status *unpack_tensors(const gdbg_tensor *variants, size_t index, size_t count, gdbg_tensor *const **out) {
    const struct object *object = variant_objects(variants)[index];
    if (!object || object->type != &packed_type)
        return INVALID("element %zu holds no sparse or ragged tensor, but %s", index,
                       object ? object->type->name : "nothing");
    const struct tensor_vector *tensors = &((const struct variant *)object)->elements;
    if (tensors->count != count) return INVALID("element %zu holds %zu tensors, not %zu", index, tensors->count, count);
    *out = tensors->items;
    return NULL;
}
