// Integer arithmetic, and casts, whose true result does not fit the dtype.
#include "src/diagnosis/check/rules.h"

#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "src/diagnosis/check/exact.h"

#include <math.h>

// Whether a result may have more than two terms or factors.
static bool accumulates(const struct node *node) {
    return node_has(node, OP_ACCUMULATES) || (node_math(node) == MATH_ADD && node->input_count > 2) ||
           NODE_COMPUTES(node, MATH_SUM, MATH_PRODUCT, MATH_RUNNING_SUM, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION);
}

bool may_wrap_round(const struct network *network, tensor_id id) {
    const struct node *node = network_node(network, id);
    if (node_updates_variable(node))
        return dtype_is_integer(node->input_ports[1].dtype) && NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT);
    enum dtype dtype = flow_dtype(network_flow(network), id);
    bool is_of_data = network_computes(network, id) && marked(network, id, MARK_FROM_INPUT);
    bool is_of_count = marked(network, id, MARK_FROM_COUNTER) && marked(network, id, MARK_USED) &&
                       !marked(network, id, MARK_FROM_DATA);
    return dtype_is_integer(dtype) && (is_of_data || is_of_count) &&
           (accumulates(node) || NODE_COMPUTES(node, MATH_ADD, MATH_SUBTRACT, MATH_MULTIPLY, MATH_NEGATE, MATH_ABS,
                                               MATH_SQUARE, MATH_SQUARED_DIFFERENCE, MATH_POWER, MATH_CAST));
}

struct number_range {
    double low, high;
};

static struct number_range range_of(enum dtype dtype) {
    bool is_signed = dtype_kind(dtype) == KIND_SIGNED;
    double span = ldexp(1, (int)dtype_bits(dtype) - is_signed);
    return (struct number_range){is_signed ? -span : 0, span - 1};
}

// The results that do not fit.
struct overflows {
    struct number_range range;
    size_t count, total;
    double worst;
};

static void tally(struct overflows *self, double exact) {
    self->total++;
    if (!(exact < self->range.low || exact > self->range.high) || isinf(exact)) return;
    if (!self->count++ || fabs(exact) > fabs(self->worst)) self->worst = exact;
}

static double exact_result(enum op_math math, double a, double b) {
    switch (math) {
    case MATH_ADD: return a + b;
    case MATH_SUBTRACT: return a - b;
    case MATH_MULTIPLY: return a * b;
    case MATH_NEGATE: return -a;
    case MATH_ABS: return fabs(a);
    case MATH_SQUARE: return a * a;
    case MATH_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case MATH_POWER: return pow(a, b);
    default: return trunc(a);
    }
}

static struct number_range extent_of(const gdbg_tensor *tensor) {
    struct tensor_stats stats;
    tensor_measure(NULL, tensor, &stats);
    return (struct number_range){stats.min, stats.max};
}

// The extremes of the results are among those of the operands' extremes, so most tensors need no closer look.
static void tally_elements(struct overflows *self, enum op_math math, const gdbg_tensor *a, const gdbg_tensor *b) {
    struct number_range x = extent_of(a), y = extent_of(b);
    struct overflows corners = {self->range};
    for (int corner = 0; corner < 4; corner++)
        tally(&corners, exact_result(math, corner & 1 ? x.high : x.low, corner & 2 ? y.high : y.low));
    struct shape shape;
    if (!corners.count || !status_ok(shape_broadcast(&a->shape, &b->shape, &shape))) return;
    size_t count = shape_span(&shape, 0, shape.rank);
    for (size_t i = 0; i < count; i++) {
        size_t from_a = a->count == count ? i : shape_broadcast_index(&a->shape, &shape, i);
        size_t from_b = b->count == count ? i : shape_broadcast_index(&b->shape, &shape, i);
        tally(self, exact_result(math, tensor_double_at(a, from_a), tensor_double_at(b, from_b)));
    }
}

static double largest_in(const gdbg_tensor *tensor) {
    struct number_range extent = extent_of(tensor);
    return fmax(fabs(extent.low), fabs(extent.high));
}

// No sum of the terms, or of products with one factor from each input, is further from 0.
static double bound_of_sums(const struct node *node, gdbg_tensor *const *inputs) {
    double bound = 1;
    for (int i = 0; i < node->input_count; i++) {
        if (holds_terms(node, i)) bound *= fmax(largest_in(inputs[i]) * (double)inputs[i]->count, 2);
    }
    return bound;
}

static gdbg_status *tally_accumulated(struct overflows *self, const struct checkup *checkup, const struct node *node,
                                      gdbg_tensor *const *inputs) {
    if (node->input_count > SEEN_INPUTS || node->output_count != 1) return NULL;
    for (int i = 0; i < node->input_count; i++) {
        if (!inputs[i] || inputs[i]->dtype != node->input_ports[i].dtype) return NULL;
    }
    bool only_sums = NODE_COMPUTES(node, MATH_ADD, MATH_SUM, MATH_RUNNING_SUM, MATH_MATMUL, MATH_EINSUM);
    if (only_sums && bound_of_sums(node, inputs) <= self->range.high) return NULL;
    AUTO(gdbg_tensor) exact = NULL;
    TRY(exact_results(checkup, node, inputs, &exact));
    for (size_t i = 0; exact && i < exact->count; i++) tally(self, tensor_double_at(exact, i));
    return NULL;
}

// A hash goes on to a remainder, to ops on bits or to be a seed, and wraps round on purpose.
static bool is_hashing(const struct network *network, tensor_id id) {
    enum { MOST_VISITED = 16 };
    tensor_id queue[MOST_VISITED] = {id};
    for (size_t next = 0, count = 1; next < count; next++) {
        struct flow_links uses = flow_uses(network_flow(network), queue[next]);
        for (const struct flow_link *use = uses.items; use < uses.items + uses.count; use++) {
            const struct node *user = network_node(network, use->to);
            if (marked(network, use->to, MARK_FROM_DATA) && !marked(network, use->to, MARK_FROM_INPUT)) return true;
            if (!dtype_is_integer(flow_dtype(network_flow(network), use->to))) continue;
            if (NODE_COMPUTES(user, MATH_REMAINDER, MATH_BITCAST) ||
                (node_family(user) == FAMILY_ELEMENTWISE && !node_math(user)))
                return true;
            if (count < MOST_VISITED) queue[count++] = use->to;
        }
    }
    return false;
}

// As in where(a > b, a - b, b - a), whose differences wrap round just where they are not chosen.
static bool is_chosen_from(const struct network *network, tensor_id id) {
    struct flow_links uses = flow_uses(network_flow(network), id);
    return uses.count == 1 && node_math(network_node(network, uses.items[0].to)) == MATH_SELECT;
}

// Past 2^53, a double's last digits are not the number's.
static void write_integer(struct text *out, double number) {
    text_printf(out, fabs(number) < 0x1p53 ? "%.0f" : "%.4g", number);
}

static gdbg_status *report_overflows(struct checkup *checkup, const struct node *node, enum dtype from,
                                     enum dtype dtype, struct overflows overflows) {
    enum { MOST_REPORTED = 2 };
    enum op_math math = node_math(node);
    checkup->is_reported[node->id] = true;
    if (report_count(checkup->report, FINDING_INTEGER_OVERFLOW) >= MOST_REPORTED) return NULL;
    tensor_id id = flow_output(network_flow(&checkup->network), node);
    // Seeds and hashes are cast between the signed and the unsigned type of their width.
    bool keeps_bits = math == MATH_CAST && dtype_is_integer(from) && dtype_size(from) == dtype_size(dtype) &&
                      dtype_size(dtype) >= sizeof(int32_t);
    bool may_be_meant = keeps_bits || is_hashing(&checkup->network, id) || is_chosen_from(&checkup->network, id);
    struct finding finding = {
        FINDING_INTEGER_OVERFLOW, node, checkup->run, may_be_meant || checkup->report->has_made_up_data,
        may_be_meant        ? "A hash wraps round on purpose. Anything else needs a wider type."
        : math == MATH_CAST ? "Clip the values to that range first, or cast to a wider type."
                            : "Cast its operands to a float, or to a wider signed integer, first."};
    SCOPED(text) words = {0};
    if (overflows.total == 1)
        text_add(&words, "Its result does");
    else
        text_printf(&words, "%zu of its %zu results %s", overflows.count, overflows.total,
                    overflows.count == 1 ? "does" : "do");
    text_printf(&words, " not fit %s, which holds ", dtype_name(dtype));
    write_integer(&words, overflows.range.low);
    text_add(&words, " to ");
    write_integer(&words, overflows.range.high);
    text_add(&words, overflows.count == 1 ? ": it is " : ": the furthest is ");
    write_integer(&words, overflows.worst);
    TRY(text_status(&words));
    return report_add(checkup->report, finding, "%s.", words.data);
}

gdbg_status *judge_integers(struct checkup *checkup, const struct node *node, gdbg_tensor *const inputs[SEEN_INPUTS]) {
    enum op_math math = node_math(node);
    enum dtype dtype = node_updates_variable(node) ? node->input_ports[1].dtype : node->outputs[0].dtype;
    const gdbg_tensor *a = inputs[0], *b = inputs[1] && math != MATH_CAST ? inputs[1] : a;
    if (!a->count || !dtype_is_numeric(a->dtype) || !dtype_is_numeric(b->dtype) || dtype_is_complex(a->dtype))
        return NULL;
    struct overflows overflows = {range_of(dtype)};
    if (math == MATH_CAST && !dtype_is_float(a->dtype) && dtype_bits(a->dtype) < dtype_bits(dtype) &&
        overflows.range.low < 0)
        return NULL;
    if (accumulates(node))
        TRY(tally_accumulated(&overflows, checkup, node, inputs));
    else if (b->count && node->input_count == 2 && inputs[1])
        tally_elements(&overflows, math, a, b);
    else if (node->input_count == 1 && math != MATH_ADD) // an AddN of one term is that term
        tally_elements(&overflows, math, a, a);
    return overflows.count ? report_overflows(checkup, node, a->dtype, dtype, overflows) : NULL;
}
