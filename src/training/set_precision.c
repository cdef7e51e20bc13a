#include "src/training/set_precision.h"

#include "base/number.h"
#include "runtime/export/onnx.h"
#include "runtime/rewrite/retype.h"
#include "src/training/optimizer.h"

static gdbg_status *tell_what_is_left(struct model *model, const struct float_target *target) {
    AUTO_FREE uint8_t *roles = NULL;
    TRY(NEW(roles, model->nodes.count));
    TRY(float_roles_find(model, target, roles));
    const struct node *first = NULL;
    size_t count = 0;
    for (size_t id = 0; id < model->nodes.count; id++) {
        if (roles[id] == FLOAT_LACKS && count++ == 0) first = model->nodes.items[id];
    }
    if (!first) return NULL;
    return model_add_notice(model, "%zu node%s, such as the %s '%s', cannot compute in %s and stay%s narrower.", count,
                            PLURAL(count), first->op->name, first->name, dtype_name(target->dtype),
                            count == 1 ? "s" : "");
}

static gdbg_status *spare_optimizer(const struct model *model, enum dtype dtype, bool *chosen) {
    SCOPED(training) training = {0};
    TRY(training_find(model, NULL, &training));
    TRY(optimizer_find_nodes(&training, chosen));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        chosen[id] = !chosen[id] || dtype_size(node->outputs[0].dtype) < dtype_size(dtype);
    }
    return NULL;
}

gdbg_status *model_set_precision(struct model *model, const char *name) {
    SCOPED(kernel_registry) registry = {0};
    struct retyping retyping = {{.registry = &registry}};
    TRY(float_type_parse(name, &retyping.target.dtype));
    TRY(kernel_registry_init(&registry));
    TRY(tell_what_is_left(model, &retyping.target));
    AUTO_FREE bool *chosen = NULL;
    TRY(NEW(chosen, model->nodes.count));
    TRY(spare_optimizer(model, retyping.target.dtype, chosen));
    retyping.chosen = chosen;
    TRY(model_retype(model, &retyping));
    return model->dialect == DIALECT_ONNX ? onnx_renew_outline(model) : NULL;
}
