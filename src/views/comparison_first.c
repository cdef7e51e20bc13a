// The first difference, in words: what it is, and what on either side makes it.
#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/source.h"
#include "runtime/state/variable.h"
#include "src/views/comparison_parts.h"
#include "src/views/pair_view.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"

#include <inttypes.h>

void add_compared_name(struct row *row, const struct sample *sample, const struct comparison_style *style) {
    row_add(row, STYLE_NAME, "%s%s", EDGE_ARGS(sample->tensor));
    if (!style->links) return;
    SCOPED(text) command = {0};
    pair_write_command(sample, &command);
    row_link(row, "%s", text_string(&command));
}

static void add_values(const struct difference *difference, const char *lead, struct row *row) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        row_add(row, STYLE_PLAIN, "%s %.*Lg in %c", side == SIDE_A ? lead : ",",
                is_whole_number(difference, side) ? 20 : 7, difference->values[side], 'A' + side);
    }
}

static void describe_gap(const struct pair *pair, struct page *page) {
    const struct difference *difference = &pair->difference;
    struct shape shapes[] = {dump_entry_shape(pair->samples[SIDE_A]->summary),
                             dump_entry_shape(pair->samples[SIDE_B]->summary)};
    struct row *row = page_row(page);
    if (difference->by == LIKENESS_KINDS) {
        row_add(row, STYLE_PLAIN, "  One holds strings and the other numbers.");
    } else if (difference->by == LIKENESS_SHAPES) {
        row_add(row, STYLE_PLAIN, "  Its shape is %s in A and %s in B.", SHAPE_TEXT(&shapes[SIDE_A]),
                SHAPE_TEXT(&shapes[SIDE_B]));
    } else if (difference->by == LIKENESS_SUMMARIES && isinf(difference->max_abs)) {
        row_add(row, STYLE_PLAIN, "  Its summaries disagree about NaN and Inf.");
    } else if (difference->by == LIKENESS_SUMMARIES) {
        row_add(row, STYLE_PLAIN, "  Its summaries are %s apart.", NUMBER_BRIEF(difference->max_abs));
    } else {
        struct shape index = worst_index(pair);
        bool numbers = difference->by == LIKENESS_ELEMENTS;
        row_add(row, STYLE_PLAIN, "  ");
        if (index.rank)
            row_add(row, STYLE_PLAIN, "%zu of %zu elements differ, %s at %s", difference->unequal,
                    shape_span(&shapes[SIDE_A], 0, index.rank), numbers ? "most" : "first", SHAPE_TEXT(&index));
        else
            row_add(row, STYLE_PLAIN, numbers ? "It is" : "The strings differ");
        if (numbers) add_values(difference, index.rank ? ":" : "", row);
        row_add(row, STYLE_PLAIN, ".");
    }
}

static void add_sample(struct row *row, const struct sample *sample) {
    row_add(row, STYLE_NAME, "%s%s", EDGE_ARGS(sample->tensor));
    row_add(row, STYLE_OP, " (%s)", sample->tensor.node->op->name);
}

bool has_same_name(struct edge a, struct edge b) {
    SCOPED(text) x = {0};
    SCOPED(text) y = {0};
    text_add_edge_name(&x, a);
    text_add_edge_name(&y, b);
    return bytes_equal(text_bytes(&x), text_bytes(&y));
}

static void describe_partner(const struct pair *pair, struct page *page) {
    static const char *const reasons[] = {"paired by name", "paired by its place in the graph", "paired by value",
                                          "paired by trial", "paired by its place among the inputs or outputs"};
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    if (has_same_name(a->tensor, b->tensor) && pair->layout.kind == LAYOUT_SAME) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  In B that is ");
    add_sample(row, b);
    row_add_place(row, b->tensor.node, b->iteration);
    row_add(row, STYLE_PLAIN, ", %s.", reasons[pair->evidence]);
    if (pair->layout.kind == LAYOUT_SAME) return;
    struct shape shapes[] = {dump_entry_shape(a->summary), dump_entry_shape(b->summary)};
    row_add(page_row(page), STYLE_PLAIN, "  B has it %s: %s for A's %s.",
            pair->layout.kind == LAYOUT_TRANSPOSED ? "transposed" : "reshaped", SHAPE_TEXT(&shapes[SIDE_B]),
            SHAPE_TEXT(&shapes[SIDE_A]));
}

// What a node without inputs is, or NULL.
static const char *kind_of_source(const struct pair *pair) {
    const struct node *node = pair_node(pair, SIDE_A);
    if (pair_is_fed(pair) || node_is_placeholder(node)) return "feed";
    if (node_is_variable(node) || node_reads_whole_variable(node)) return "variable";
    return node_flow(node) == FLOW_CONSTANT ? "constant" : NULL;
}

static void describe_origin(const struct pair *pair, struct page *page) {
    const struct sample *origin = pair->origin;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  The difference comes from ");
    row_add(row, STYLE_BAD, "%s", origin->tensor.node->name);
    row_add(row, STYLE_OP, " (%s)", origin->tensor.node->op->name);
    row_add(row, STYLE_PLAIN, ", which only B has.");
    const struct sample *scale = sample_is_quantised(origin) && origin->input_count > 1 ? origin->inputs[1] : NULL;
    if (origin->carriage == CARRIES_NOTHING || !scale || sample_count(scale) != 1) return;
    row = page_row(page);
    row_add(row, STYLE_PLAIN, "  Its scale is %.3g", scale->summary->stats.max);
    const struct dump_entry *taken = origin->carriage == CARRIES_QUANTISED ? origin->inputs[0]->summary : NULL;
    if (taken) row_add(row, STYLE_PLAIN, ", for numbers from %.3g to %.3g", taken->stats.min, taken->stats.max);
    const struct tensor_stats *here = &pair->samples[SIDE_A]->summary->stats;
    row_add(row, STYLE_PLAIN, "; A's tensor here runs from %.3g to %.3g.", here->min, here->max);
}

static void describe_role(const struct comparison *comparison, const struct pair *pair, struct page *page) {
    const char *source = kind_of_source(pair);
    bool has_unpaired = comparison->apart[SIDE_A].count || comparison->apart[SIDE_B].count;
    if (pair->after_run)
        page_say(page, STYLE_PLAIN,
                 "  That is as the run leaves it. Every tensor agrees, so look at the op that updates it.");
    else if (pair->origin && (pair->origin != pair->samples[SIDE_B] || sample_is_quantised(pair->origin)))
        describe_origin(pair, page);
    else if (pair->role != ROLE_ADDS && has_unpaired && sample_only_moves(pair->samples[SIDE_A]))
        page_say(page, STYLE_PLAIN,
                 "  It only moves data, so the difference comes from the nodes that have no partner.");
    else if (pair->role != ROLE_ADDS && pair->inherited > 0 && sample_only_moves(pair->samples[SIDE_A]))
        page_say(page, STYLE_PLAIN,
                 "  It only moves data. Its inputs are %.2g apart, which is more beside the part that it takes.",
                 pair->inherited);
    else if (pair->role != ROLE_ADDS && pair->inherited > 0)
        page_say(page, STYLE_PLAIN, "  Its inputs are already %.2g apart, and it %s.", pair->inherited,
                 pair->role == ROLE_AMPLIFIES ? "amplifies that" : "passes that on");
    else if (pair->role != ROLE_ADDS)
        page_say(page, STYLE_PLAIN, "  It only passes on a difference from tensors that were not compared.");
    else if (source && !has_unpaired)
        page_say(page, STYLE_PLAIN, "  It is a %s, so the difference comes in here.", source);
    else if (has_unpaired)
        page_say(page, STYLE_PLAIN,
                 "  The tensors before it agree, so this node or one without a partner makes the difference.");
    else if (pair_node(pair, SIDE_A)->op->stateful)
        page_say(page, STYLE_PLAIN, "  The op has state, so the difference comes in here.");
    else
        page_say(page, STYLE_PLAIN, "  The inputs that could be compared agree, so this node makes the difference.");
}

// Constants come last.
static void describe_unpaired(const sample_list *samples, int side, const struct comparison_style *style,
                              struct page *page) {
    enum { MOST_LISTED = 6 };
    size_t listed = 0;
    if (samples->count) row_add(page_row(page), STYLE_WARNING, "  On the way there, only %c has:", 'A' + side);
    for (int fixed = 0; fixed <= 1; fixed++) {
        for (size_t i = 0; i < samples->count && (style->all || listed < MOST_LISTED); i++) {
            if (samples->items[i]->fixed != fixed) continue;
            struct row *row = page_row(page);
            row_add(row, STYLE_PLAIN, "    ");
            add_sample(row, samples->items[i]);
            const struct dump_entry *summary = samples->items[i]->summary;
            if (fixed && sample_count(samples->items[i]) == 1 && stats_finite_count(&summary->stats))
                row_add(row, STYLE_PLAIN, " = %.7g", summary->stats.min);
            listed++;
        }
    }
    if (listed < samples->count) page_say(page, STYLE_QUIET, "    and %zu more", samples->count - listed);
}

static void describe_attributes(const struct pair *pair, struct page *page) {
    const struct node *nodes[] = {pair_node(pair, SIDE_A), pair_node(pair, SIDE_B)};
    const struct op_def *a = nodes[SIDE_A]->op, *b = nodes[SIDE_B]->op;
    struct text texts[2] = {0};
    for (int i = 0; i < a->attr_count; i++) {
        const char *name = a->attrs[i].fallback.name;
        if (op_find_attr(b, name) && attribute_differs(nodes, name, texts))
            row_add(page_row(page), STYLE_WARNING, "  Attribute %s is %s in A and %s in B.", name,
                    text_string(&texts[SIDE_A]), text_string(&texts[SIDE_B]));
    }
    text_free(&texts[SIDE_A]);
    text_free(&texts[SIDE_B]);
}

// The attributes that one side's version of the op has, and the other's lacks.
static void describe_version(const struct pair *pair, int side, struct page *page) {
    const struct node *node = pair_node(pair, side);
    const struct op_def *other = pair_node(pair, !side)->op;
    for (int i = 0, listed = 0; i < node->op->attr_count; i++) {
        const struct attr *attr = node_attr(node, node->op->attrs[i].fallback.name);
        if (!attr || op_find_attr(other, attr->name)) continue;
        if (listed++ == 0)
            row_add(page_row(page), STYLE_WARNING,
                    "  %c's %s, at opset %d, has attributes that %c's lacks at opset %d:", 'A' + side, other->name,
                    node->op->opset.version, 'A' + !side, other->opset.version);
        SCOPED(text) value = {0};
        attr_format(attr, &value);
        row_add(page_row(page), STYLE_PLAIN, "    %s = %s", attr->name, text_string(&value));
    }
}

static void describe_inputs(const struct pair *pair, struct page *page) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    for (int i = 0; a->carriage != CARRIES_COPY && i < MIN(a->input_count, b->input_count); i++) {
        const struct sample *x = a->inputs[i], *y = b->inputs[i];
        const struct pair *paired = x && y && y->root->pair ? x->root->pair : NULL;
        if (!paired || (x->fixed && y->fixed && summaries_apart(x, y) == 0 && paired != y->root->pair)) continue;
        if (paired->samples[SIDE_B]->root != y->root)
            row_add(page_row(page), STYLE_WARNING, "  Input %d is %s%s in A and %s%s in B, which are not partners.", i,
                    EDGE_ARGS(x->root->tensor), EDGE_ARGS(y->root->tensor));
        else if (paired->layout.kind == LAYOUT_TRANSPOSED && pair->layout.kind != LAYOUT_TRANSPOSED)
            row_add(page_row(page), STYLE_WARNING, "  B has input %d transposed.", i);
    }
}

// How the two nodes are written differently.
static void describe_nodes(const struct pair *pair, struct page *page) {
    const struct node *a = pair_node(pair, SIDE_A), *b = pair_node(pair, SIDE_B);
    if (op_equal(a->op, b->op)) {
        describe_attributes(pair, page);
        for (int side = SIDE_A; side <= SIDE_B; side++) describe_version(pair, side, page);
        describe_inputs(pair, page);
    } else if (a->op->opset.dialect == b->op->opset.dialect && !kind_of_source(pair) &&
               pair->samples[SIDE_B]->carriage != CARRIES_DEQUANTISED) {
        row_add(page_row(page), STYLE_WARNING, "  The op is %s in A and %s in B.", a->op->name, b->op->name);
    }
}

// A constant's name seldom says what it is for.
static void describe_user(const struct sample *sample, struct page *page) {
    const struct sample *user = sample_first_user(sample);
    if (!sample->fixed || !user) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "  It goes into ");
    add_sample(row, user);
    row_add(row, STYLE_PLAIN, ".");
}

static void describe_making(const struct pair *pair, struct page *page) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const struct source_frame *frame = node_user_frame(pair_node(pair, side));
        if (!frame) continue;
        struct row *row = page_row(page);
        row_add(row, STYLE_PLAIN, "  %c's node was made at ", 'A' + side);
        row_add_source_frame(row, frame);
    }
}

void add_first_difference(const struct comparison *comparison, const struct comparison_style *style,
                          struct page *page) {
    const struct pair *first = comparison_first(comparison);
    const struct sample *a = first->samples[SIDE_A];
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "They part at ");
    add_compared_name(row, a, style);
    row_add(row, STYLE_OP, " (%s)", a->tensor.node->op->name);
    row_add_place(row, a->tensor.node, a->iteration);
    if (comparison->run) row_add(row, STYLE_HEADING, " in run %" PRIu64, comparison->run);
    describe_partner(first, page);
    describe_gap(first, page);
    describe_role(comparison, first, page);
    for (int side = SIDE_A; side <= SIDE_B; side++) describe_unpaired(&comparison->apart[side], side, style, page);
    describe_nodes(first, page);
    describe_user(a, page);
    if (first->cures && !a->root->is_output)
        page_say(page, STYLE_PLAIN, "  With A's value there, B's outputs agree with A's.");
    describe_making(first, page);
}
