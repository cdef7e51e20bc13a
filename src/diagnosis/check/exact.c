#include "src/diagnosis/check/exact.h"

#include "runtime/kernels/containers/elements.h"
#include "runtime/kernels/lone.h"
#include "runtime/tensor/convert.h"

// "T", or NULL for an argument whose dtype is fixed.
static const char *type_name_of(const struct op_arg *arg) {
    return !arg ? NULL : arg->type_attr ? arg->type_attr : arg->type_variable;
}

static bool is_type_of_result(const struct node *node, const char *name) {
    const char *result = type_name_of(node_output_arg(node, 0));
    return name && result && strcmp(name, result) == 0;
}

bool holds_terms(const struct node *node, int input) {
    return is_type_of_result(node, type_name_of(node_input_arg(node, input)));
}

static gdbg_status *widen_node(struct lone_kernel *kernel) {
    struct node *node = &kernel->node;
    TRY(lone_kernel_unshare(kernel));
    node->outputs[0].dtype = DT_FLOAT64;
    for (int i = 0; i < node->input_count; i++) {
        if (holds_terms(node, i)) node->input_ports[i].dtype = DT_FLOAT64;
    }
    for (struct attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        if (attr->kind == ATTR_TYPE && is_type_of_result(node, attr->name))
            TRY(lone_kernel_set_type(kernel, attr, DT_FLOAT64));
    }
    return NULL;
}

gdbg_status *exact_results(const struct checkup *checkup, const struct node *node, gdbg_tensor *const *inputs,
                           gdbg_tensor **out) {
    *out = NULL;
    SCOPED(lone_kernel) kernel = {*node, {.pool = checkup->pool}};
    TRY(widen_node(&kernel));
    struct kernel_choice choice = kernel_choose(checkup->registry, &kernel.node);
    bool is_ready = false;
    if (choice.def && choice.dtype == DT_FLOAT64) TRY(lone_kernel_prepare(&kernel, choice, &is_ready));
    if (!is_ready) return NULL;
    SCOPED(tensor_vector) wide = {0};
    TRY(VEC_RESERVE(&wide, (size_t)node->input_count));
    for (; wide.count < (size_t)node->input_count; wide.count++)
        TRY(tensor_convert(inputs[wide.count], kernel.node.input_ports[wide.count].dtype, &wide.items[wide.count]));
    AUTO(gdbg_tensor) results = NULL;
    if (status_ok(lone_kernel_run(&kernel, wide.items, &results))) *out = STEAL(results);
    return NULL;
}
