#include "src/diagnosis/trace/trace.h"

#include "dumps/read/reader.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <float.h>
#include <math.h>

gdbg_status *trace_new(const struct model *model, struct thread_pool *pool, struct trace **out) {
    struct trace *trace = NULL;
    TRY(NEW(trace, 1));
    *trace = (struct trace){.model = model, .pool = pool};
    *out = trace;
    return NULL;
}

void trace_free(struct trace *trace) {
    if (!trace) return;
    for (size_t i = 0; i < trace->values.count; i++) tensor_release(trace->values.items[i]->tensor);
    free(trace->steps.items);
    free(trace->values.items);
    free(trace->fetches.items);
    free(trace->variables.items);
    free(trace->container_puts.items);
    for (size_t i = 0; i < trace->lineages.count; i++) object_release(trace->lineages.items[i]);
    free(trace->lineages.items);
    strmap_free(&trace->pipeline_parts);
    arena_free(&trace->arena);
    dump_free(trace->own_dump);
    free(trace);
}

void trace_shed(struct trace *trace) {
    for (size_t i = 0; i < trace->values.count; i++) {
        struct trace_value *value = trace->values.items[i];
        if (!value->bad && !value->kept) tensor_release(STEAL(value->tensor));
    }
}

static bool is_handle(struct port port) { return port.is_ref || port.dtype == DT_RESOURCE; }

gdbg_status *trace_new_step(struct trace *trace, const struct node *node, struct trace_step **out) {
    struct trace_step *step = NULL;
    TRY(ARENA_NEW(&trace->arena, step, 1));
    *step = (struct trace_step){node, .input_count = node->input_count, .output_count = node->output_count,
                                .run = trace->last_run, .iteration = -1};
    int handles = trace->dump != NULL; // its nodes may not know their inputs' types
    for (int i = 0; i < node->input_count; i++) handles += is_handle(node->input_ports[i]);
    TRY(ARENA_NEW(&trace->arena, step->inputs, node->input_count + node->output_count + handles));
    step->outputs = step->inputs + node->input_count;
    *out = step;
    return NULL;
}

gdbg_status *trace_add_step(struct trace *trace, struct trace_step *step) {
    step->order = trace->steps.count;
    return VEC_PUSH(&trace->steps, step);
}

gdbg_status *trace_new_value(struct trace *trace, struct trace_step *step, struct edge name, struct trace_value **out) {
    struct trace_value *value = NULL;
    TRY(ARENA_NEW(&trace->arena, value, 1));
    *value = (struct trace_value){trace, step, name, .updated_input = -1, .first_made = NO_INDEX};
    TRY(VEC_PUSH(&trace->values, value));
    *out = value;
    return NULL;
}

gdbg_status *trace_note_inputs(struct trace *trace, const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (!step->inputs[i]) continue;
        step->inputs[i]->consumed = true;
        if (step->inputs[i]->bad && node_family(step->node) == FAMILY_PUT)
            TRY(VEC_PUSH(&trace->container_puts, (struct container_put){step, i, trace->steps.count}));
    }
    return NULL;
}

struct trace_value *first_bad_input(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && step->inputs[i]->bad) return step->inputs[i];
    }
    return NULL;
}

struct trace_value *assigned_value(const struct trace_step *step) {
    int data = node_traits(step->node)->data;
    return node_purpose(step->node) == PURPOSE_ASSIGN && data < step->input_count ? step->inputs[data] : NULL;
}

void value_find_container(struct trace_value *value) {
    value->container = value->copy_of ? value->copy_of->container : NULL;
    for (int i = 0; !value->container && value->step && i < value->step->input_count; i++) {
        if (value->step->inputs[i]) value->container = value->step->inputs[i]->container;
    }
    if (!value->container) value->container = value;
}

gdbg_tensor *value_tensor(struct trace_value *value) {
    if (!value) return NULL;
    if (!value->tensor && value->entry && value->entry->value == DUMP_STORED)
        status_free(dump_read_tensor(value->trace->dump, value->entry, &value->tensor));
    return value->tensor;
}

enum dtype value_dtype(const struct trace_value *value) {
    if (value->tensor) return value->tensor->dtype;
    if (value->entry && value->entry->dtype != DT_INVALID) return value->entry->dtype;
    bool has_port = !value_is_version(value) && value->name.slot < value->name.node->output_count;
    return has_port ? edge_dtype(value->name) : DT_INVALID;
}

struct trace_value *value_source(struct trace_value *value) {
    while (value->copy_of) value = value->copy_of;
    return value;
}

struct trace_value *value_nearest_source(struct trace_value *value) {
    while (value->copy_of && !value_is_version(value)) value = value->copy_of;
    return value;
}

static double complex complex_at(const gdbg_tensor *tensor, size_t index) {
    return tensor->dtype == DT_COMPLEX64 ? ((const float complex *)tensor->data)[index]
                                         : ((const double complex *)tensor->data)[index];
}

double number_at(struct element element) {
    const gdbg_tensor *tensor = value_tensor(element.value);
    if (!tensor || element.index >= tensor->count || !dtype_is_numeric(tensor->dtype)) return NAN;
    return dtype_is_complex(tensor->dtype) ? cabs(complex_at(tensor, element.index))
                                           : tensor_double_at(tensor, element.index);
}

bool elements_are_equal(const gdbg_tensor *a, const gdbg_tensor *b, size_t index) {
    if (a->dtype == DT_STRING)
        return bytes_equal(((const struct bytes *)a->data)[index], ((const struct bytes *)b->data)[index]);
    size_t size = dtype_size(a->dtype);
    if (memcmp(tensor_element(a, index), tensor_element(b, index), size) == 0) return true;
    return dtype_is_float(a->dtype) && tensor_double_at(a, index) == tensor_double_at(b, index); // 0 and -0
}

void set_number(gdbg_tensor *tensor, size_t index, double number) {
    convert_elements(tensor_element(tensor, index), tensor->dtype, &number, DT_FLOAT64, 1);
}

static enum dtype as_inexact(enum dtype dtype) { return dtype_largest(dtype) ? dtype : DT_FLOAT32; }

double largest_number(enum dtype dtype) { return dtype_largest(as_inexact(dtype)); }

double dtype_epsilon(enum dtype dtype) { return ldexp(1, -dtype_table[as_inexact(dtype)].fraction_bits); }

const char *badness_name(uint8_t kinds) {
    if (kinds & BAD_NAN) return kinds & BAD_INF ? "NaN or Inf" : "NaN";
    return kinds == BAD_NEG_INF ? "-inf" : "inf";
}

uint8_t badness_of_stats(const struct tensor_stats *stats) {
    return (stats->nan ? BAD_NAN : 0) | (stats->pos_inf ? BAD_POS_INF : 0) | (stats->neg_inf ? BAD_NEG_INF : 0);
}

uint8_t badness_of_tensor(struct thread_pool *pool, gdbg_tensor *tensor) {
    if (!tensor || tensor_is_finite(pool, tensor)) return 0;
    struct tensor_stats stats;
    tensor_measure(pool, tensor, &stats);
    return badness_of_stats(&stats);
}

static uint8_t badness_of(double number) {
    if (isfinite(number)) return 0;
    return isnan(number) ? BAD_NAN : number > 0 ? BAD_POS_INF : BAD_NEG_INF;
}

uint8_t badness_at(const gdbg_tensor *tensor, size_t index) {
    if (tensor->dtype == DT_FLOAT32) return badness_of(((const float *)tensor->data)[index]);
    if (dtype_is_float(tensor->dtype)) return badness_of(tensor_double_at(tensor, index));
    if (!dtype_is_complex(tensor->dtype)) return 0;
    double complex number = complex_at(tensor, index);
    uint8_t real = badness_of(creal(number)), imaginary = badness_of(cimag(number));
    return (real | imaginary) & BAD_NAN ? BAD_NAN : real ? real : imaginary;
}

// The value that a variable had when the trace began, if the steps since have only updated that. Else NULL.
static const struct trace_value *inherited_version(const struct trace_value *version) {
    while (version && version->step && version->updated_input >= 0) {
        const struct trace_value *before = version->step->inputs[version->updated_input];
        version = before ? before->version : NULL;
    }
    return version && !version->step ? version : NULL;
}

bool goes_bad_in_trace(const struct trace_value *version) {
    if (!version->bad || (version->bad & BAD_NAN)) return version->bad;
    const struct trace_value *inherited = inherited_version(version);
    return !inherited || !inherited->bad;
}
