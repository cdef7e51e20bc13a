#include "src/diagnosis/trace/probe.h"

#include "runtime/graph/bodies.h"
#include "runtime/kernels/lone.h"
#include "runtime/state/variable.h"
#include "src/diagnosis/trace/handover.h"

struct probe {
    const struct trace_step *step;
    struct lone_kernel kernel; // of the step's node, perhaps with another dtype
    gdbg_tensor **inputs, **outputs;
    gdbg_tensor **handles;   // for the inputs that are variables; else NULL
    gdbg_tensor **arguments; // borrowed from `inputs` and `handles`
};

void probe_free(struct probe *probe) {
    if (!probe) return;
    for (int i = 0; probe->inputs && i < probe->step->input_count; i++) tensor_release(probe->inputs[i]);
    for (int i = 0; probe->handles && i < probe->step->input_count; i++) tensor_release(probe->handles[i]);
    for (int i = 0; probe->outputs && i < probe->step->output_count; i++) tensor_release(probe->outputs[i]);
    lone_kernel_free(&probe->kernel);
    free(probe);
}

static void retype_ports(struct port *ports, int count, enum dtype dtype) {
    for (struct port *port = ports; port < ports + count; port++) {
        if (dtype_can_be_bad(port->dtype)) port->dtype = dtype;
    }
}

static bool args_can_be_retyped(const struct node *node, const struct op_arg *args, int count, enum dtype dtype) {
    for (const struct op_arg *arg = args; arg < args + count; arg++) {
        const struct attr *type = arg->type_attr ? node_attr(node, arg->type_attr) : NULL;
        bool is_written = type && type != &op_find_attr(node->op, arg->type_attr)->fallback;
        enum dtype own = type && !type->is_list ? (enum dtype)type->ints[0] : arg->dtype;
        if ((type && type->is_list) || (!is_written && dtype_can_be_bad(own) && own != dtype)) return false;
        if ((arg->allowed >> DT_FLOAT32 & 1) && !(arg->allowed >> dtype & 1)) return false;
    }
    return true;
}

// A kernel relies on the dtypes that its op fixes.
static bool can_be_retyped(const struct node *node, enum dtype dtype) {
    const struct op_def *op = node->op;
    return node_math(node) != MATH_BITCAST && args_can_be_retyped(node, op->inputs, op->input_count, dtype) &&
           args_can_be_retyped(node, op->outputs, op->output_count, dtype);
}

static gdbg_status *retype(struct lone_kernel *kernel, enum dtype dtype) {
    struct node *node = &kernel->node;
    TRY(lone_kernel_unshare(kernel));
    retype_ports(node->input_ports, node->input_count, dtype);
    retype_ports(node->outputs, node->output_count, dtype);
    for (struct attr *attr = node->attrs; attr < node->attrs + node->attr_count; attr++) {
        if (attr->kind == ATTR_TYPE && !attr->is_list && dtype_can_be_bad((enum dtype)attr->ints[0]))
            TRY(lone_kernel_set_type(kernel, attr, dtype));
    }
    return NULL;
}

static bool takes_variable(const struct node *node, int input) {
    return node->input_ports[input].is_ref || node->input_ports[input].dtype == DT_RESOURCE;
}

// A dump's tensors are not to be trusted to have the dtypes that kernels rely on.
static bool has_all_inputs(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        const gdbg_tensor *tensor = value_tensor(step->inputs[i]);
        enum dtype declared = step->node->input_ports[i].dtype;
        if (!tensor || dtype_kind(tensor->dtype) == KIND_OPAQUE) return false;
        if (declared != DT_RESOURCE && tensor->dtype != declared) return false;
    }
    return true;
}

static gdbg_status *take_inputs(struct probe *probe) {
    const struct trace_step *step = probe->step;
    TRY(ARENA_NEW(&probe->kernel.arena, probe->inputs, step->input_count));
    TRY(ARENA_NEW(&probe->kernel.arena, probe->handles, step->input_count));
    TRY(ARENA_NEW(&probe->kernel.arena, probe->arguments, step->input_count));
    TRY(ARENA_NEW(&probe->kernel.arena, probe->outputs, step->output_count));
    for (int i = 0; i < step->input_count; i++) {
        probe->inputs[i] = tensor_retain(value_tensor(step->inputs[i]));
        if (!takes_variable(step->node, i)) continue;
        resource_id id = 0;
        TRY(store_slot(probe->kernel.env.store, bytes_of(""), step->inputs[i]->name.node, &id));
        TRY(tensor_from(step->node->input_ports[i].is_ref ? DT_REF : DT_RESOURCE, SCALAR_SHAPE, &id,
                        &probe->handles[i]));
    }
    return NULL;
}

gdbg_status *probe_new(const struct kernel_registry *registry, const struct trace_step *step,
                       struct probe_options options, struct probe **out) {
    *out = NULL;
    if (step->node->defect || !step->node->op->known || !has_all_inputs(step)) return NULL;
    bool needs_executor = node_has(step->node, OP_REQUESTS_CALLS) &&
                          (node_subgraph_use(step->node) != USE_ATTENTION || node_callee(step->node, 0));
    if (needs_executor) return NULL;
    AUTO(probe) probe = NULL;
    TRY(NEW(probe, 1));
    probe->step = step;
    struct lone_kernel *kernel = &probe->kernel;
    kernel->node = *step->node;
    if (step->input_count) kernel->env.pool = step->inputs[0]->trace->pool;
    if (options.dtype != DT_INVALID && !can_be_retyped(step->node, options.dtype)) return NULL;
    if (options.dtype != DT_INVALID) TRY(retype(kernel, options.dtype));
    struct kernel_choice choice = node_is_proxy(step->node) ? (struct kernel_choice){.def = proxy_kernel(step->node)}
                                                            : kernel_choose(registry, &kernel->node);
    bool draws = options.may_draw && node_has(step->node, OP_RANDOM), is_ready = false;
    if (!choice.def || (!draws && (node_effects(step->node) & ~(unsigned)EFFECT_WRITES_VARIABLE))) return NULL;
    TRY(lone_kernel_prepare(kernel, choice, &is_ready));
    if (!is_ready) return NULL;
    TRY(take_inputs(probe));
    *out = STEAL(probe);
    return NULL;
}

gdbg_tensor **probe_inputs(struct probe *probe) { return probe->inputs; }

static resource_id variable_of(const struct probe *probe, int input) {
    return *(const resource_id *)probe->handles[input]->data;
}

static gdbg_status *compute(struct probe *probe) {
    for (int i = 0; i < probe->step->input_count; i++) {
        probe->arguments[i] = probe->handles[i] ? probe->handles[i] : probe->inputs[i];
        if (probe->handles[i]) TRY(variable_assign(probe->kernel.env.store, variable_of(probe, i), probe->inputs[i]));
    }
    return lone_kernel_run(&probe->kernel, probe->arguments, probe->outputs);
}

gdbg_tensor *const *probe_run(struct probe *probe) {
    const struct trace_step *step = probe->step;
    for (int i = 0; i < step->output_count; i++) tensor_release(STEAL(probe->outputs[i]));
    if (!status_ok(compute(probe))) return NULL;
    for (int i = 0; i < step->output_count; i++) {
        struct trace_value *value = step->outputs[i];
        gdbg_tensor **output = &probe->outputs[i];
        if (value && value->updated_input >= 0)
            *output = tensor_retain(variable_peek(probe->kernel.env.store, variable_of(probe, value->updated_input)));
        else if (*output && (*output)->dtype == DT_REF)
            tensor_replace(output,
                           tensor_retain(variable_peek(probe->kernel.env.store, *(resource_id *)(*output)->data)));
        if (value && value->elements && (!*output || (*output)->count != value->tensor->count)) return NULL;
    }
    return probe->outputs;
}
