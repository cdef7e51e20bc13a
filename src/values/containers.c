#include "src/values/containers.h"

#include "runtime/kernels/onnx/control/optional.h"
#include "runtime/kernels/onnx/control/sequence.h"

static gdbg_status *spread_sequence(const char *stem, const gdbg_tensor *value, struct named_tensors *out) {
    const struct variant *sequence = (const struct variant *)variant_objects(value)[0];
    for (size_t i = 0; i < sequence->elements.count; i++) {
        SCOPED(text) name = {0};
        text_printf(&name, "%s/%zu", stem, i);
        TRY(text_status(&name));
        TRY(tensor_fetch(sequence->elements.items[i]));
        TRY(named_tensors_add(out, name.data, sequence->elements.items[i]));
    }
    if (sequence->elements.count) return NULL;
    AUTO(gdbg_tensor) empty = NULL;
    TRY(tensor_zeros(sequence->dtype ? sequence->dtype : DT_FLOAT32, SHAPE(0), &empty));
    return named_tensors_add(out, stem, empty);
}

gdbg_status *containers_spread(const struct named_tensors *values, struct named_tensors *out) {
    for (size_t i = 0; i < values->list.count; i++) {
        const char *name = values->list.items[i].name;
        gdbg_tensor *value = optional_content(values->list.items[i].tensor);
        if (!value) continue;
        TRY(tensor_fetch(value));
        TRY(sequence_items(value) ? spread_sequence(name, value, out) : named_tensors_add(out, name, value));
    }
    return NULL;
}
