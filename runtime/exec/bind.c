// Decides how each node runs: by the executor itself, by a kernel, or not at all.
#include "runtime/exec/program.h"

#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/kernels/device/placed.h"

static const enum step_kind step_kinds[] = {
    [FLOW_KERNEL] = STEP_KERNEL,
    [FLOW_CONSTANT] = STEP_CONST,
    [FLOW_PLACEHOLDER] = STEP_UNRUNNABLE,
    [FLOW_ARGUMENT] = STEP_UNRUNNABLE, // a function's own arguments are given, like feeds
    [FLOW_IDENTITY] = STEP_FORWARD,
    [FLOW_NO_OP] = STEP_NO_OP,
    [FLOW_TRIGGER] = STEP_CONTROL_TRIGGER,
    [FLOW_SWITCH] = STEP_SWITCH,
    [FLOW_MERGE] = STEP_MERGE,
    [FLOW_ENTER] = STEP_FORWARD,
    [FLOW_EXIT] = STEP_FORWARD,
    [FLOW_NEXT_ITERATION] = STEP_NEXT_ITERATION,
    [FLOW_LOOP_CONDITION] = STEP_FORWARD,
    [FLOW_CALL] = STEP_CALL,
    [FLOW_IF] = STEP_IF,
    [FLOW_CASE] = STEP_CASE,
    [FLOW_WHILE] = STEP_WHILE,
};

static gdbg_status *bind_constant(const struct node *node, struct step *step) {
    const struct literal *value = &node_attr(node, "value")->tensors[0];
    if (value->stored->dtype != node->outputs[0].dtype) {
        return INVALID("its value is %s, but its dtype is %s", dtype_name(value->stored->dtype),
                       dtype_name(node->outputs[0].dtype));
    }
    TRY(literal_expand(value, &step->constant));
    step->kind = STEP_CONST;
    return NULL;
}

static gdbg_status *check_callee(const struct node *node, enum step_kind kind, int index,
                                 const struct graph *function) {
    size_t args = (size_t)node->input_count - (kind == STEP_IF || kind == STEP_CASE);
    size_t results = kind == STEP_WHILE && index == 0 ? 1 : (size_t)node->output_count;
    if (function->args.count == args && function->results.count == results) return NULL;
    return INVALID("the function '%s' has %zu arguments and %zu results, but %zu and %zu are needed", function->name,
                   function->args.count, function->results.count, args, results);
}

// TensorFlow runs all of a function's stateful nodes, unless it prunes the function as it does a graph. It does that
// for a partitioned call, and for a branch or a loop that it turns into Switch and Merge.
static struct function_needs needs_of(const struct node *caller) {
    bool is_partitioned = node_flow(caller) == FLOW_CALL;
    return (struct function_needs){.stateful_nodes = !is_partitioned && !node_is_lowered(caller)};
}

static gdbg_status *bind_callees(struct plan *plan, const struct node *node, enum step_kind kind,
                                 const struct bytes *names, int count, struct step *step) {
    const struct program **programs = NULL;
    TRY(ARENA_NEW(&plan->arena, programs, count));
    for (int i = 0; i < count; i++) {
        const struct graph *function = model_function(plan->model, names[i]);
        if (!function)
            return status_new(GDBG_NOT_FOUND, "the model has no function named '%.*s'", BYTES_ARGS(names[i]));
        TRY(check_callee(node, kind, i, function));
        TRY(program_compile(plan, function, needs_of(node), &programs[i]));
    }
    step->kind = kind;
    step->callees.programs = programs;
    step->callees.count = count;
    return NULL;
}

static gdbg_status *bind_built_in(struct plan *plan, const struct node *node, struct step *step) {
    enum step_kind kind = step_kinds[node_flow(node)];
    if (kind == STEP_UNRUNNABLE) return INVALID("it must be fed");
    if (kind == STEP_CONST) return bind_constant(node, step);
    const char *const *functions = node_traits(node)->functions;
    if (!functions) {
        step->kind = kind;
        return NULL;
    }
    if (functions[1]) {
        struct bytes names[] = {attr_string(node, functions[0]), attr_string(node, functions[1])};
        return bind_callees(plan, node, kind, names, 2, step);
    }
    const struct attr *names = node_attr(node, functions[0]);
    return bind_callees(plan, node, kind, names->strings, names->count, step);
}

static gdbg_status *compile_requested(struct plan *plan, const struct node *node, unsigned *effects) {
    SCOPED(pipeline) pipeline = {0};
    TRY(pipeline_find(node, &pipeline));
    for (size_t i = 0; i < pipeline.functions.count; i++) {
        const struct program *program = NULL;
        TRY(program_compile(plan, pipeline.functions.items[i], (struct function_needs){0}, &program));
        if (!plan_requested_program(plan, program->graph)) TRY(VEC_PUSH(&plan->requested, program));
        *effects |= program->effects;
    }
    return NULL;
}

static gdbg_status *bind_kernel(struct plan *plan, const struct node *node, struct step *step) {
    struct kernel_choice choice = kernel_choose(plan->registry, node);
    if (!choice.def && choice.dtype)
        return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot run %s on %s", node->op->name, dtype_name(choice.dtype));
    if (!choice.def) return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot run %s", node->op->name);
    if ((node_effects(node) & EFFECT_WRITES_FILES) && !plan->env->allow_writes) {
        return status_new(GDBG_PERMISSION_DENIED, "%s writes files, which a model may do only under --allow-writes",
                          node->op->name);
    }
    unsigned callee_effects = 0;
    if (node_has(node, OP_REQUESTS_CALLS)) TRY(compile_requested(plan, node, &callee_effects));
    struct kernel_setup setup = {.node = node, .def = choice.def, .env = plan->env, .arena = &plan->arena};
    gdbg_status *status = choice.def->prepare ? choice.def->prepare(&setup) : NULL;
    step->kind = STEP_KERNEL;
    step->widened = choice.widened;
    step->requests_calls = node_has(node, OP_REQUESTS_CALLS);
    step->fuses_others = choice.def->fuses == FUSES_OTHERS;
    step->kernel.callee_effects = callee_effects;
    step->kernel.def = choice.def;
    step->kernel.params = setup.params;
    step->kernel.outputs = node->outputs;
    step->kernel.dtype = choice.dtype;
    if (!status && plan->env->device) {
        status = placed_kernel_wrap(&setup, choice, &step->kernel.def, &step->kernel.params);
        step->widened = false;
    }
    if (status) step_release(step);
    return status;
}

static gdbg_status *bind_runnable(struct plan *plan, const struct node *node, struct step *step) {
    if (node->defect) return INVALID("%s", node->defect);
    const struct graph *function = model_function(plan->model, bytes_of(node->op->name));
    if (function) return bind_callees(plan, node, STEP_CALL, (struct bytes[]){bytes_of(function->name)}, 1, step);
    const char *domain = node->op->opset.domain;
    if (!node->op->known && domain && *domain)
        return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot run %s of the domain %s", node->op->name, domain);
    if (!node->op->known) return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot run %s", node->op->name);
    return node_flow(node) == FLOW_KERNEL ? bind_kernel(plan, node, step) : bind_built_in(plan, node, step);
}

gdbg_status *step_bind(struct plan *plan, const struct node *node, struct step *step) {
    step->kind = STEP_GIVEN;
    if (step->fed) return NULL;
    AUTO(gdbg_status) problem = bind_runnable(plan, node, step);
    if (!problem) return NULL;
    // A fault in a function's structure, or a lack of memory, is not this node's to put off.
    if (problem->details[STATUS_NODE] || problem->code == GDBG_RESOURCE_EXHAUSTED)
        return status_at(STEAL(problem), node);
    step->kind = STEP_UNRUNNABLE;
    step->problem.code = problem->code;
    return ALLOCATED(step->problem.message = arena_string(&plan->arena, bytes_of(problem->message)));
}

unsigned step_effects(const struct step *step) {
    unsigned effects = step->kind == STEP_KERNEL ? node_effects(step->node) | step->kernel.callee_effects : 0;
    for (int i = 0; step_calls(step) && i < step->callees.count; i++) effects |= step->callees.programs[i]->effects;
    return effects;
}

void step_release(struct step *step) {
    if (step->kind == STEP_CONST) tensor_release(step->constant);
    if (step->kind == STEP_KERNEL && step->kernel.params && step->kernel.def->release)
        step->kernel.def->release(step->kernel.params);
    step->kind = STEP_NO_OP;
    step->requests_calls = step->fuses_others = false;
}
