#include "src/views/comparison_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/state/variable.h"
#include "src/views/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static const char *const role_names[] = {"agrees", "adds", "amplifies", "passes"};

static struct shape index_of(const struct pair *pair) {
    return shape_coordinates(&pair->shapes[SIDE_A], pair->difference.index);
}

static bool is_whole(const struct difference *difference, int side) {
    long double value = difference->values[side];
    return difference->exact && value >= INT64_MIN && value <= UINT64_MAX && value == truncl(value);
}

// JSON

static void write_value(struct json *json, const char *key, const struct difference *difference, int side) {
    long double value = difference->values[side];
    if (!is_whole(difference, side))
        json_double(json, key, (double)value);
    else if (value < 0)
        json_int(json, key, (int64_t)value);
    else
        json_uint(json, key, (uint64_t)value);
}

static void write_tensor(struct json *json, struct edge tensor) {
    SCOPED(text) name = {0};
    text_add_edge_name(&name, tensor);
    json->text.failed |= name.failed;
    json_text(json, "name", text_string(&name));
    json_text(json, "node", tensor.node->name);
    json_text(json, "op", tensor.node->op->name);
    json_text(json, "function", tensor.node->graph->name);
}

static void write_pair(struct json *json, const char *key, const struct pair *pair) {
    const struct difference *difference = &pair->difference;
    json_open(json, key, '{');
    write_tensor(json, pair->tensors[SIDE_A]);
    if (pair->iteration >= 0) json_int(json, "iteration", pair->iteration);
    if (difference->by == LIKENESS_ELEMENTS || difference->by == LIKENESS_SUMMARIES) {
        json_double(json, "max_abs_diff", difference->max_abs);
        json_double(json, "relative_diff", difference->relative);
    }
    if (pair->after_run) json_bool(json, "after_run", true);
    if (difference->by == LIKENESS_SUMMARIES) json_bool(json, "by_summary", true);
    if (difference->unequal) {
        struct shape index = index_of(pair);
        json_ints(json, "index", index.dims, (size_t)index.rank);
        json_uint(json, "unequal", difference->unequal);
    }
    if (difference->unequal && difference->by == LIKENESS_ELEMENTS) {
        write_value(json, "a", difference, SIDE_A);
        write_value(json, "b", difference, SIDE_B);
    }
    if (difference->by == LIKENESS_SHAPES) {
        json_ints(json, "shape_a", pair->shapes[SIDE_A].dims, (size_t)MAX(pair->shapes[SIDE_A].rank, 0));
        json_ints(json, "shape_b", pair->shapes[SIDE_B].dims, (size_t)MAX(pair->shapes[SIDE_B].rank, 0));
    }
    json_text(json, "role", role_names[pair->role]);
    if (pair->role == ROLE_ADDS && pair->isolated) json_double(json, "own_diff", pair->own);
    json_close(json, '}');
}

static void write_tensors(struct json *json, const char *key, const edge_list *tensors) {
    json_open(json, key, '[');
    for (size_t i = 0; i < tensors->count; i++) {
        json_open(json, NULL, '{');
        write_tensor(json, tensors->items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

// What the pairs come to.
struct comparison_tally {
    size_t compared, differing, by_summary;
    const struct pair *furthest; // of those that are compared; may be NULL
    edge_list only_in_a, unknown;
};

static void comparison_tally_free(struct comparison_tally *tally) {
    free(tally->only_in_a.items);
    free(tally->unknown.items);
}

static gdbg_status *count_pairs(const struct comparison *comparison, struct comparison_tally *tally) {
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = &comparison->pairs.items[i];
        if (!pair_is_compared(pair)) {
            TRY(VEC_PUSH(pair->tensors[SIDE_B].node ? &tally->unknown : &tally->only_in_a, pair->tensors[SIDE_A]));
            continue;
        }
        tally->compared++;
        tally->differing += pair_differs(comparison, pair);
        tally->by_summary += pair->difference.by == LIKENESS_SUMMARIES;
        if (!tally->furthest || pair->difference.relative > tally->furthest->difference.relative)
            tally->furthest = pair;
    }
    return NULL;
}

static void write_shortfall(struct json *json, const struct shortfall *shortfall) {
    json_open(json, "not_compared", '[');
    for (const char *line = text_string(&shortfall->reasons); *line; line += *line == '\n') {
        struct bytes reason = {line, strcspn(line, "\n")};
        json_bytes(json, NULL, reason);
        line += reason.size;
    }
    json_close(json, ']');
}

static void write_comparison(struct json *json, const struct comparison *comparison,
                             const struct comparison_tally *tally) {
    static const char *const verdicts[] = {"agree", "differ", "incomplete", "failed"};
    json_text(json, "verdict", verdicts[comparison_verdict(comparison)]);
    json_text(json, "a", comparison->labels[SIDE_A]);
    json_text(json, "b", comparison->labels[SIDE_B]);
    if (comparison->run) json_uint(json, "run", comparison->run);
    json_double(json, "rtol", comparison->rtol);
    const struct pair *first = comparison_first(comparison);
    if (first)
        write_pair(json, "first", first);
    else
        json_nothing(json, "first");
    json_open(json, "tensors", '[');
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        if (pair_is_compared(&comparison->pairs.items[i])) write_pair(json, NULL, &comparison->pairs.items[i]);
    }
    json_close(json, ']');
    write_tensors(json, "fetches", &comparison->fetches);
    write_shortfall(json, &comparison->shortfall);
    write_tensors(json, "only_in_a", &tally->only_in_a);
    write_tensors(json, "only_in_b", &comparison->only_in_b);
    write_tensors(json, "without_values", &tally->unknown);
}

// The first difference

static void add_name(struct row *row, struct edge tensor, const struct comparison_style *style) {
    if (style->links)
        row_add_tensor_name(row, &(struct shown_tensor){{tensor}});
    else
        row_add(row, STYLE_NAME, "%s%s", EDGE_ARGS(tensor));
}

static void add_values(const struct difference *difference, const char *lead, struct row *row) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        row_add(row, STYLE_PLAIN, "%s %.*Lg in %c", side == SIDE_A ? lead : ",", is_whole(difference, side) ? 20 : 7,
                difference->values[side], 'A' + side);
    }
}

static void describe_gap(const struct pair *pair, struct page *page) {
    const struct difference *difference = &pair->difference;
    struct row *row = page_row(page);
    if (difference->by == LIKENESS_KINDS) {
        row_add(row, STYLE_PLAIN, "  One holds strings and the other numbers.");
    } else if (difference->by == LIKENESS_SHAPES) {
        row_add(row, STYLE_PLAIN, "  Its shape is %s in A and %s in B.", SHAPE_TEXT(&pair->shapes[SIDE_A]),
                SHAPE_TEXT(&pair->shapes[SIDE_B]));
    } else if (difference->by == LIKENESS_SUMMARIES && isinf(difference->max_abs)) {
        row_add(row, STYLE_PLAIN, "  Its summaries disagree about NaN and Inf.");
    } else if (difference->by == LIKENESS_SUMMARIES) {
        row_add(row, STYLE_PLAIN, "  Its summaries are %s apart.", NUMBER_BRIEF(difference->max_abs));
    } else {
        struct shape index = index_of(pair);
        bool numbers = difference->by == LIKENESS_ELEMENTS;
        row_add(row, STYLE_PLAIN, "  ");
        if (index.rank)
            row_add(row, STYLE_PLAIN, "%zu of %zu elements differ, %s at %s", difference->unequal,
                    shape_span(&pair->shapes[SIDE_A], 0, index.rank), numbers ? "most" : "first", SHAPE_TEXT(&index));
        else
            row_add(row, STYLE_PLAIN, numbers ? "It is" : "The strings differ");
        if (numbers) add_values(difference, index.rank ? ":" : "", row);
        row_add(row, STYLE_PLAIN, ".");
    }
}

// What a node without inputs is, or NULL.
static const char *kind_of_source(const struct pair *pair) {
    const struct node *node = pair->tensors[SIDE_A].node;
    if (pair->fed || node_is_placeholder(node)) return "feed";
    if (node_is_variable(node) || node_reads_whole_variable(node)) return "variable";
    return node_flow(node) == FLOW_CONSTANT ? "constant" : NULL;
}

static void describe_role(const struct pair *pair, struct page *page) {
    const char *source = kind_of_source(pair);
    if (pair->after_run)
        page_say(page, STYLE_PLAIN,
                 "  That is as the run leaves it. Every tensor agrees, so look at the op that updates it.");
    else if (pair->role != ROLE_ADDS && pair->inherited > 0)
        page_say(page, STYLE_PLAIN, "  Its inputs are already %.2g apart, and it %s that.", pair->inherited,
                 pair->role == ROLE_AMPLIFIES ? "amplifies" : "passes on");
    else if (pair->role != ROLE_ADDS)
        page_say(page, STYLE_PLAIN, "  It only passes on a difference from tensors that were not compared.");
    else if (source)
        page_say(page, STYLE_PLAIN, "  It is a %s, so the difference comes in here.", source);
    else if (pair->tensors[SIDE_A].node->op->stateful)
        page_say(page, STYLE_PLAIN, "  The op has state, so the difference comes in here.");
    else
        page_say(page, STYLE_PLAIN, "  The inputs that could be compared agree, so this node makes the difference.");
}

static void compare_attribute(const struct pair *pair, const char *name, struct page *page) {
    const struct attr *a = node_attr(pair->tensors[SIDE_A].node, name),
                      *b = node_attr(pair->tensors[SIDE_B].node, name);
    if (!a || !b || name[0] == '_' || a->kind == ATTR_FUNC) return;
    SCOPED(text) x = {0};
    SCOPED(text) y = {0};
    attr_format(a, &x);
    attr_format(b, &y);
    if (!bytes_equal(text_bytes(&x), text_bytes(&y)))
        row_add(page_row(page), STYLE_WARNING, "  Attribute %s is %s in A and %s in B.", name, text_string(&x),
                text_string(&y));
}

// How the two nodes are written differently.
static void describe_nodes(const struct pair *pair, struct page *page) {
    const struct node *a = pair->tensors[SIDE_A].node, *b = pair->tensors[SIDE_B].node;
    if (!op_equal(a->op, b->op)) {
        row_add(page_row(page), STYLE_WARNING, "  The op is %s in A and %s in B.", a->op->name, b->op->name);
        return;
    }
    for (int i = 0; i < a->op->attr_count; i++) compare_attribute(pair, a->op->attrs[i].fallback.name, page);
    for (int i = 0; i < MIN(a->input_count, b->input_count); i++) {
        struct edge x = a->inputs[i], y = b->inputs[i];
        if (!x.node || !y.node || (x.slot == y.slot && strcmp(x.node->name, y.node->name) == 0)) continue;
        row_add(page_row(page), STYLE_WARNING, "  Input %d is %s%s in A and %s%s in B.", i, EDGE_ARGS(x), EDGE_ARGS(y));
    }
}

static void add_first(const struct comparison *comparison, const struct pair *first,
                      const struct comparison_style *style, struct page *page) {
    struct edge tensor = first->tensors[SIDE_A];
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "They part at ");
    add_name(row, tensor, style);
    row_add(row, STYLE_OP, " (%s)", tensor.node->op->name);
    row_add_place(row, tensor.node, first->iteration);
    if (comparison->run) row_add(row, STYLE_HEADING, " in run %" PRIu64, comparison->run);
    describe_gap(first, page);
    describe_role(first, page);
    describe_nodes(first, page);
}

// The table

enum { RELATIVE_AT = 11, ROLE_AT = 21, OP_AT = 32, WIDEST_OP = 22, MOST_ROWS = 12 };

static void add_pair(const struct pair *pair, size_t name_at, const struct comparison_style *style, struct row *row) {
    static const char *const words[] = {
        [LIKENESS_STRINGS] = "text", [LIKENESS_SHAPES] = "shape", [LIKENESS_KINDS] = "dtype"};
    static const enum style role_styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_WARNING, STYLE_QUIET};
    const struct difference *difference = &pair->difference;
    if (words[difference->by]) {
        row_add(row, STYLE_PLAIN, "%9s", words[difference->by]);
    } else {
        row_add(row, STYLE_PLAIN, "%9.3g%s", difference->max_abs, difference->by == LIKENESS_SUMMARIES ? "+" : "");
        row_pad(row, RELATIVE_AT);
        if (difference->exact)
            row_add(row, STYLE_PLAIN, "%8s", "integer");
        else
            row_add(row, STYLE_PLAIN, "%8.2g", difference->relative);
    }
    row_pad(row, ROLE_AT);
    row_add(row, role_styles[pair->role], "%s", role_names[pair->role]);
    row_pad(row, OP_AT);
    row_add(row, STYLE_OP, "%s", pair->tensors[SIDE_A].node->op->name);
    row_pad(row, name_at);
    add_name(row, pair->tensors[SIDE_A], style);
    row_add_place(row, pair->tensors[SIDE_A].node, pair->iteration);
}

// Unless all are wanted: the first few, as many of the later ones that add error, and the last.
static gdbg_status *add_table(const struct comparison *comparison, const struct comparison_tally *tally,
                              const struct comparison_style *style, struct page *page) {
    AUTO_VEC(const struct pair *) listed = {0};
    const struct pair *last = NULL;
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        const struct pair *pair = &comparison->pairs.items[i];
        if (!pair_differs(comparison, pair)) continue;
        size_t room = pair->repeated ? 0 : pair->role == ROLE_ADDS ? 2 * MOST_ROWS : MOST_ROWS;
        last = style->all || listed.count < room ? NULL : pair;
        if (!last) TRY(VEC_PUSH(&listed, pair));
    }
    if (last) TRY(VEC_PUSH(&listed, last));
    size_t op = strlen("op");
    for (size_t i = 0; i < listed.count; i++) op = MAX(op, strlen(listed.items[i]->tensors[SIDE_A].node->op->name));
    op = MIN(op, WIDEST_OP);
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "max |a-b|  relative  error      %-*s  tensor", (int)op, "op");
    for (size_t i = 0; i < listed.count; i++) add_pair(listed.items[i], OP_AT + op + 2, style, page_row(page));
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "%zu of %zu tensors differ%s. Floats may be off by %g of their largest magnitude.",
            tally->differing, tally->compared, tally->differing == 1 ? "s" : "", comparison->rtol);
    if (listed.count < tally->differing)
        page_say(page, STYLE_QUIET, "%zu of them are not listed; `%s` lists all.", tally->differing - listed.count,
                 style->all_flag);
    return NULL;
}

static void add_coverage(const struct comparison *comparison, struct page *page) {
    enum { MOST_NAMED = 4 };
    const edge_list *fetches = &comparison->fetches;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "That covers %s",
            !fetches->count       ? "every tensor"
            : fetches->count == 1 ? "the fetch"
                                  : "the fetches");
    for (size_t i = 0; i < MIN(fetches->count, MOST_NAMED); i++)
        row_add(row, STYLE_PLAIN, "%s %s%s", i ? "," : "", EDGE_ARGS(fetches->items[i]));
    if (fetches->count > MOST_NAMED) row_add(row, STYLE_PLAIN, " and %zu more", fetches->count - MOST_NAMED);
    if (comparison->run_count > 1)
        row_add(row, STYLE_PLAIN, ", in %" PRIu64 " runs up to run %" PRIu64, comparison->run_count, comparison->run);
    else if (comparison->run)
        row_add(row, STYLE_PLAIN, ", in run %" PRIu64, comparison->run);
    else if (comparison->run_count)
        row_add(row, STYLE_PLAIN, ", in one run");
    if (comparison->minibatch)
        row_add(row, STYLE_PLAIN, ", with up to %" PRId64 " rows of the feeds to a run", comparison->minibatch);
    row_add(row, STYLE_PLAIN, "%s.", comparison->made_up ? ", on made-up inputs" : "");
    if (comparison->fetches_with_nan)
        page_say(page, STYLE_WARNING, "%zu of the fetches hold%s NaN, at the same places on both sides.",
                 comparison->fetches_with_nan, comparison->fetches_with_nan == 1 ? "s" : "");
}

static void add_shortfall(const struct shortfall *shortfall, const char *title, struct page *page) {
    row_add(page_row(page), STYLE_WARNING, "%s", title);
    size_t listed = 0;
    for (const char *line = text_string(&shortfall->reasons); *line; line += *line == '\n', listed++) {
        size_t size = strcspn(line, "\n");
        row_add(page_row(page), STYLE_PLAIN, "  %c%.*s", toupper((unsigned char)*line), (int)size - 1, line + 1);
        line += size;
    }
    if (shortfall->count > listed) page_say(page, STYLE_QUIET, "  ... and %zu more", shortfall->count - listed);
}

static void add_agreement(const struct comparison *comparison, const struct comparison_tally *tally,
                          const struct comparison_style *style, struct page *page) {
    const struct pair *furthest = tally->furthest;
    struct row *row = page_row(page);
    bool complete = !comparison->shortfall.count;
    row_add(row, complete ? STYLE_GOOD : STYLE_PLAIN, complete ? "They agree" : "As far as it went");
    row_add(row, STYLE_PLAIN, ": %zu tensor%s compared", tally->compared, PLURAL(tally->compared));
    if (furthest->difference.relative == 0) {
        row_add(row, STYLE_PLAIN, tally->by_summary ? "." : ", with no difference at all.");
        return;
    }
    row_add(row, STYLE_PLAIN, ", within %g of their largest magnitude.", comparison->rtol);
    row = page_row(page);
    row_add(row, STYLE_PLAIN, "Furthest apart, at %.2g: ", furthest->difference.relative);
    add_name(row, furthest->tensors[SIDE_A], style);
}

// As many as fit on a row; or all, one to a row.
static void add_leftovers(const char *title, const edge_list *tensors, const struct comparison_style *style,
                          struct page *page) {
    if (!tensors->count) return;
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%s (%zu):", title, tensors->count);
    for (size_t i = 0; i < tensors->count; i++) {
        struct edge tensor = tensors->items[i];
        if (style->all) {
            row = page_row(page);
        } else if (i && row_width(row) + strlen(tensor.node->name) + strlen("  :0 ...") > style->width) {
            row_add(row, STYLE_QUIET, " ...");
            return;
        }
        row_add(row, STYLE_PLAIN, "%s%s%s", i || style->all ? "  " : " ", EDGE_ARGS(tensor));
    }
}

gdbg_status *comparison_view(const struct comparison *comparison, const struct comparison_style *style,
                             struct page *page) {
    SCOPED(comparison_tally) tally = {0};
    TRY(count_pairs(comparison, &tally));
    if (!tally.furthest) {
        return status_new(GDBG_NOT_FOUND, "%s and %s have no %s in common, so there is nothing to compare",
                          comparison->labels[SIDE_A], comparison->labels[SIDE_B],
                          tally.unknown.count ? "tensor with a recorded value" : "tensor's name");
    }
    if (page_json(page)) write_comparison(page_json(page), comparison, &tally);
    for (int side = SIDE_A; side <= SIDE_B; side++)
        row_add(page_row(page), STYLE_QUIET, "%c: %s", 'A' + side, comparison->labels[side]);
    const struct pair *first = comparison_first(comparison);
    const struct shortfall *shortfall = &comparison->shortfall;
    if (first) {
        add_first(comparison, first, style, page);
        TRY(add_table(comparison, &tally, style, page));
        if (shortfall->count) add_shortfall(shortfall, "Besides, not all could be compared:", page);
    } else if (shortfall->count) {
        add_shortfall(shortfall, "gdbg cannot tell whether they are the same:", page);
        add_agreement(comparison, &tally, style, page);
    } else {
        add_agreement(comparison, &tally, style, page);
        add_coverage(comparison, page);
    }
    if (tally.by_summary)
        page_say(page, STYLE_WARNING, "%zu were compared by their summaries alone, which can hide a difference.",
                 tally.by_summary);
    add_leftovers("Only in A", &tally.only_in_a, style, page);
    add_leftovers("Only in B", &comparison->only_in_b, style, page);
    add_leftovers("Without values to compare", &tally.unknown, style, page);
    return NULL;
}
