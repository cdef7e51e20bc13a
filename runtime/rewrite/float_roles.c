#include "runtime/rewrite/float_roles.h"

#include "runtime/graph/bodies.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/import/onnx/types.h"
#include "runtime/ops/float_kernels.h"
#include "runtime/rewrite/edit.h"
#include "runtime/tensor/convert.h"

bool dtype_can_be_retyped(enum dtype dtype) { return dtype_is_float(dtype) && dtype_size(dtype) > 1; }

gdbg_status *float_type_parse(const char *name, enum dtype *out) {
    *out = dtype_from_name(bytes_of(name));
    return dtype_can_be_retyped(*out) ? NULL
                                      : INVALID("the types are float16, bfloat16, float32 and float64, not '%s'", name);
}

// Inputs and outputs together, the inputs first.

static int port_count(const struct node *node) { return node->input_count + node->output_count; }

static struct port *port_at(const struct node *node, int index) {
    return index < node->input_count ? &node->input_ports[index] : &node->outputs[index - node->input_count];
}

static const struct op_arg *arg_at(const struct node *node, int index) {
    return index < node->input_count ? node_input_arg(node, index) : node_output_arg(node, index - node->input_count);
}

// One node's types

static const char *variable_of(const struct op_arg *arg) {
    return !arg ? NULL : arg->type_variable ? arg->type_variable : arg->type_attr;
}

bool float_arg_is_open(const struct op_arg *arg) { return variable_of(arg) != NULL; }

static bool is_of_an_input(const struct node *node, const char *variable) {
    for (int i = 0; i < node->input_count; i++) {
        const char *other = variable_of(node_input_arg(node, i));
        if (other && strcmp(other, variable) == 0) return true;
    }
    return false;
}

// An attribute tells the type of its output.
static bool names_its_type(const struct node *node) { return NODE_COMPUTES(node, MATH_CAST, MATH_FILL); }

bool float_arg_changes(const struct node *node, const struct op_arg *arg, const struct float_target *target) {
    const char *variable = variable_of(arg);
    if (!variable || !(names_its_type(node) || is_of_an_input(node, variable))) return false;
    if (node->op->opset.dialect == DIALECT_TENSORFLOW)
        return node_math(node) == MATH_CAST || tensorflow_has_float_kernel(node->op, variable, target->dtype);
    uint64_t others = (uint64_t)1 << target->dtype;
    if (!target->is_standard) others |= 1U << DT_FLOAT16 | 1U << DT_FLOAT64;
    return arg->allowed & others;
}

static gdbg_status *convert_fill(struct model *model, struct node *node, enum dtype dtype) {
    const struct attr *value = node_attr(node, "value");
    gdbg_tensor *converted = NULL;
    TRY(value ? tensor_convert(value->tensors[0].stored, dtype, &converted)
              : tensor_zeros(dtype, SHAPE(1), &converted));
    TRY(model_keep_tensor(model, converted));
    return node_set_attr(model, node, "value", ATTR_TENSOR, &(struct literal){converted->shape, converted});
}

gdbg_status *float_node_convert(struct model *model, struct node *node, const struct float_target *target) {
    enum dtype dtype = target->dtype;
    bool is_onnx = node->op->opset.dialect != DIALECT_TENSORFLOW;
    for (int i = 0; i < port_count(node); i++) {
        const struct op_arg *arg = arg_at(node, i);
        if (!dtype_can_be_retyped(port_at(node, i)->dtype) || !float_arg_changes(node, arg, target)) continue;
        port_at(node, i)->dtype = dtype;
        if (!is_onnx) {
            if (attr_type(node, arg->type_attr) != dtype)
                TRY(node_set_attr(model, node, arg->type_attr, ATTR_TYPE, &(int64_t){dtype}));
        } else if (!is_of_an_input(node, arg->type_variable)) {
            TRY(node_math(node) == MATH_FILL
                    ? convert_fill(model, node, dtype)
                    : node_set_attr(model, node, "to", ATTR_INT, &(int64_t){onnx_dtype_number(dtype)}));
        }
    }
    return NULL;
}

// Roles

struct role_search {
    const struct float_target *target;
    struct model *scratch;   // for trying a node in the new type
    struct strmap untouched; // the functions that stay as they are, by name
};

static void role_search_free(struct role_search *search) {
    model_free(search->scratch);
    strmap_free(&search->untouched);
}

static bool is_untouched(const struct role_search *search, const struct graph *graph) {
    return graph->name && strmap_get(&search->untouched, bytes_of(graph->name));
}

// Its functions take its inputs and give its outputs, just as they are.
static bool calls_plainly(const struct node *node) {
    enum subgraph_use use = node_subgraph_use(node);
    bool is_named_call = model_function(node->graph->model, bytes_of(node->op->name));
    return !node->defect && (node_flow(node) >= FLOW_CALL || use == USE_LOOP || use == USE_SCAN || is_named_call);
}

// Those of pipelines and the like, and all that share a caller with one or that one calls.
static gdbg_status *find_untouched(struct role_search *search, const struct model *model) {
    for (size_t known = SIZE_MAX; known != search->untouched.count;) {
        known = search->untouched.count;
        for (size_t id = 0; id < model->nodes.count; id++) {
            const struct node *node = model->nodes.items[id];
            if (!node_callee(node, 0)) continue;
            bool spreads = !calls_plainly(node) || is_untouched(search, node->graph);
            for (int i = 0; node_callee(node, i); i++) spreads |= is_untouched(search, node_callee(node, i));
            for (int i = 0; spreads && node_callee(node, i); i++)
                TRY(strmap_put(&search->untouched, bytes_of(node_callee(node, i)->name), search));
        }
    }
    return NULL;
}

static bool concerns_variable(const struct node *node) {
    enum op_purpose purpose = node_purpose(node);
    if (purpose == PURPOSE_VARIABLE || purpose == PURPOSE_READ_VARIABLE ||
        (node_effects(node) & EFFECT_WRITES_VARIABLE))
        return true;
    for (int i = 0; i < port_count(node); i++) {
        if (port_at(node, i)->is_ref && dtype_is_float(port_at(node, i)->dtype)) return true;
    }
    return false;
}

static bool is_arithmetic(const struct node *node) {
    bool takes_floats = false;
    for (int i = 0; i < port_count(node); i++) {
        if (dtype_kind(port_at(node, i)->dtype) == KIND_OPAQUE || port_at(node, i)->is_ref) return false;
        takes_floats |= i < node->input_count && dtype_can_be_retyped(port_at(node, i)->dtype);
    }
    return (takes_floats || names_its_type(node)) && !node->op->stateful && !node_effects(node) &&
           !node_purpose(node) && node_math(node) != MATH_BITCAST && !node_has(node, OP_HOUSEKEEPING);
}

// Whether its op has the new type, and gdbg a kernel for that.
static gdbg_status *can_convert(const struct role_search *search, const struct node *node, bool *out) {
    const struct float_target *target = search->target;
    bool changes = false;
    *out = false;
    for (int i = 0; i < port_count(node); i++) {
        enum dtype dtype = port_at(node, i)->dtype;
        const char *variable = variable_of(arg_at(node, i));
        if (dtype_is_complex(dtype)) return NULL; // its parts must be of the same type
        if (!dtype_can_be_retyped(dtype) || dtype == target->dtype || !variable) continue;
        bool takes_it = float_arg_changes(node, arg_at(node, i), target);
        if (!takes_it && !is_of_an_input(node, variable)) return NULL; // it follows some rule of its op
        changes |= takes_it;
    }
    if (!changes) return NULL;
    struct arena *arena = &search->scratch->arena;
    struct node trial = *node;
    arena_reset(arena);
    TRY(ARENA_NEW(arena, trial.input_ports, port_count(node)));
    trial.outputs = trial.input_ports + node->input_count;
    for (int i = 0; i < port_count(node); i++) *port_at(&trial, i) = *port_at(node, i);
    TRY(float_node_convert(search->scratch, &trial, target));
    *out = kernel_choose(target->registry, &trial).def != NULL;
    return NULL;
}

static gdbg_status *find_arithmetic_role(const struct role_search *search, const struct node *node, uint8_t *out) {
    enum dtype dtype = search->target->dtype;
    bool converts = false;
    TRY(can_convert(search, node, &converts));
    *out = converts ? FLOAT_COMPUTES : FLOAT_FIXED;
    for (int i = 0; !converts && i < port_count(node); i++) {
        enum dtype own = port_at(node, i)->dtype;
        if (!dtype_can_be_retyped(own) || own == dtype) continue;
        if (dtype_size(own) < dtype_size(dtype))
            *out = FLOAT_LACKS;
        else if (*out == FLOAT_FIXED && float_arg_is_open(arg_at(node, i)))
            *out = FLOAT_ROUNDS;
    }
    return NULL;
}

static gdbg_status *find_role(const struct role_search *search, const struct node *node, uint8_t *out) {
    enum op_flow flow = node_flow(node);
    const struct graph *callee = node_callee(node, 0);
    *out = FLOAT_FIXED;
    if (node->defect || !node->op->known || node_is_model_input(node) || is_untouched(search, node->graph) ||
        (callee && is_untouched(search, callee)) || node_purpose(node) == PURPOSE_RECEIVE)
        return NULL;
    if (concerns_variable(node))
        *out = FLOAT_VARIABLE;
    else if (flow == FLOW_CONSTANT || flow == FLOW_IDENTITY)
        *out = FLOAT_FOLLOWS;
    else if (flow != FLOW_KERNEL || callee || node_family(node) == FAMILY_COPY)
        *out = FLOAT_CARRIES;
    else if (is_arithmetic(node))
        TRY(find_arithmetic_role(search, node, out));
    return NULL;
}

static bool names_a_float(const struct node *node) {
    for (int i = 0; i < node->attr_count; i++) {
        const struct attr *attr = &node->attrs[i];
        if (attr->kind == ATTR_TYPE && attr->count && dtype_can_be_retyped((enum dtype)attr->ints[0])) return true;
    }
    return false;
}

gdbg_status *float_roles_find(const struct model *model, const struct float_target *target, uint8_t *roles) {
    SCOPED(role_search) search = {target};
    TRY(model_new(&search.scratch));
    TRY(find_untouched(&search, model));
    bool variables_are_fixed = false; // which variable a handle stands for is not known, so it is all or none
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        TRY(find_role(&search, node, &roles[id]));
        variables_are_fixed |= roles[id] == FLOAT_FIXED && concerns_variable(node) && names_a_float(node);
    }
    for (size_t id = 0; variables_are_fixed && id < model->nodes.count; id++) {
        if (roles[id] == FLOAT_VARIABLE) roles[id] = FLOAT_FIXED;
    }
    return NULL;
}
