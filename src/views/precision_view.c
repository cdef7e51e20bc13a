#include "src/views/precision_view.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/tensor/convert.h"
#include "src/debugger/queries.h"
#include "src/precision/mixed_file.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_FAILURES = 8, MOST_HARMLESS = 3, MOST_KEPT = 20, MOST_NEAR = 3 };

struct precision_page {
    const struct precision *precision;
    const struct precision_style *style;
    struct page *page;
    const char *wide, *narrow;
};

// "5e-07", "0.08%", "35%", or "1200 times" past ten times.
#define PART_TEXT(part) part_text(part, (char[NUMBER_SIZE]){0})
static const char *part_text(double part, char buffer[NUMBER_SIZE]) {
    if (part >= 10)
        snprintf(buffer, NUMBER_SIZE, part < 1e6 ? "%.0f times" : "%.2g times", part);
    else if (part < 1e-5)
        snprintf(buffer, NUMBER_SIZE, "%.2g", part);
    else
        snprintf(buffer, NUMBER_SIZE, part < 0.1 ? "%.2g%%" : "%.0f%%", 100 * part);
    return buffer;
}

// Prose is broken at spaces, to fit.
static void add_wrapped(const struct precision_page *self, size_t indent, enum style style, const struct text *prose) {
    size_t room = MAX(self->style->width, indent + 40) - indent;
    for (const char *rest = text_string(prose); *rest; rest += strspn(rest, " ")) {
        size_t size = strlen(rest);
        const char *space = size > room ? memrchr(rest, ' ', room + 1) : NULL;
        if (size > room) size = space ? (size_t)(space - rest) : strcspn(rest, " ");
        row_add(page_row(self->page), style, "%*s%.*s", (int)indent, "", (int)size, rest);
        rest += size;
    }
}

static PRINTF_LIKE(3) void say(const struct precision_page *self, enum style style, const char *format, ...) {
    SCOPED(text) prose = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&prose, format, arguments);
    va_end(arguments);
    add_wrapped(self, 0, style, &prose);
}

// Results

// "element [0,3] is 0 instead of 1.25".
static void write_element(const struct deviation *deviation, const struct shape *shape, struct text *out) {
    struct shape at = shape_coordinates(shape, deviation->index);
    for (int i = 0; i < at.rank; i++) text_printf(out, "%s%" PRId64, i ? "," : "element [", at.dims[i]);
    text_add(out, at.rank ? "] is " : "its value is ");
    bool are_single = (float)deviation->got == deviation->got && (float)deviation->want == deviation->want;
    bool look_alike = strcmp(NUMBER_BRIEF(deviation->got), NUMBER_BRIEF(deviation->want)) == 0;
    text_printf(out, "%s instead of %s",
                look_alike ? NUMBER_EXACT(deviation->got, are_single) : NUMBER_BRIEF(deviation->got),
                look_alike ? NUMBER_EXACT(deviation->want, are_single) : NUMBER_BRIEF(deviation->want));
}

// What follows the name of a tensor.
static void write_deviation(const struct deviation *deviation, struct text *out) {
    if (deviation->shapes_differ)
        text_add(out, "has another shape");
    else if (deviation->error == 0)
        text_add(out, "is exact");
    else if (deviation->is_discrete)
        text_printf(out, "differs in %s of its elements", PART_TEXT(deviation->error));
    else if (!isfinite(deviation->got))
        text_add(out, "is not finite");
    else if (isinf(deviation->error))
        text_add(out, "is wrong");
    else
        text_printf(out, "is off by %s%s its largest magnitude", PART_TEXT(deviation->error),
                    deviation->error >= 10 ? "" : " of");
}

static void write_output(const struct precision *precision, const struct result_error *worst, struct text *out) {
    const struct job_result *result = worst->result;
    text_printf(out, "%s ", result->name);
    write_deviation(&worst->elements, out);
    if (precision->runs > 1 && result->run && worst->error > 0) text_printf(out, " in run %" PRIu64, result->run);
    if (worst->failures && !worst->elements.shapes_differ && result->value->dtype != DT_STRING) {
        text_add(out, ": ");
        write_element(&worst->elements, &result->value->shape, out);
    }
    text_add(out, ".");
    if (worst->count > 1 && worst->failures)
        text_printf(out, " %zu of the %zu outputs %s.", worst->failures, worst->count,
                    worst->failures == 1 ? "fails" : "fail");
    else if (worst->count > 1 && worst->error > 0)
        text_printf(out, " That is the worst of %zu outputs.", worst->count);
}

static void write_learning(const struct result_error *worst, struct text *out) {
    const struct vector_deviation *vector = &worst->vector;
    const char *kind = worst->result->kind == RESULT_UPDATE ? "update" : "gradient";
    const char *name = worst->result->name, *link = worst->result->kind == RESULT_UPDATE ? "of " : "";
    if (!worst->failures) {
        text_printf(out, "No %s is lost or turned aside", kind);
        if (worst->error > 0) text_printf(out, "; the worst, %s%s, is off by %s", link, name, PART_TEXT(worst->error));
        text_add(out, ".");
        return;
    }
    text_printf(out, "The %s %s%s ", kind, link, name);
    if (isinf(worst->error))
        write_deviation(&worst->elements, out);
    else if (vector->got == 0)
        text_add(out, "is lost: it is all zeros");
    else if (fabs(vector->got / vector->want - 1) > LENGTH_TOLERANCE)
        text_printf(out, "has length %s instead of %s", NUMBER_BRIEF(vector->got), NUMBER_BRIEF(vector->want));
    else
        text_printf(out, "points %.0f degrees aside", acos(fmax(vector->cosine, -1)) * 180 / M_PI);
    text_add(out, ".");
    if (worst->count > 1)
        text_printf(out, " %zu of the %zu %ss %s.", worst->failures, worst->count, kind,
                    worst->failures == 1 ? "fails" : "fail");
}

static void add_judgement(const struct precision_page *self, const struct judgement *judgement) {
    SCOPED(text) prose = {0};
    if (judgement->failure) {
        text_printf(&prose, "The run fails: %s", judgement->failure);
        add_wrapped(self, 2, STYLE_BAD, &prose);
    }
    if (judgement->output.result) {
        write_output(self->precision, &judgement->output, &prose);
        add_wrapped(self, 2, judgement->output.failures ? STYLE_BAD : STYLE_PLAIN, &prose);
    }
    if (judgement->learning.result) {
        text_truncate(&prose, 0);
        write_learning(&judgement->learning, &prose);
        add_wrapped(self, 2, judgement->learning.failures ? STYLE_BAD : STYLE_PLAIN, &prose);
    }
}

// Nodes that fail on their own

const char *precision_cause_name(const struct precision_node *node) {
    static const char *const names[] = {[CAUSE_OVERFLOW] = "overflow",
                                        [CAUSE_UNDERFLOW] = "underflow",
                                        [CAUSE_DIGITS] = "lost digits",
                                        [CAUSE_REFUSAL] = "error"};
    bool breaks_within = node->alone.place == IN_ARITHMETIC && !isfinite(node->alone.deviation.got);
    return breaks_within ? names[CAUSE_OVERFLOW] : names[node->alone.cause];
}

static void write_cause(const struct precision_node *node, struct text *out) {
    const struct lone_result *alone = &node->alone;
    const char *dtype = dtype_name(alone->dtype);
    double size = fabs(alone->value), step = dtype_spacing_at(alone->dtype, alone->value);
    if (alone->place == IN_ARITHMETIC) {
        text_printf(out, "its inputs and its result fit %s, but the steps between them do not", dtype);
        return;
    }
    if (alone->place == IN_INPUT)
        text_printf(out, "its input %s%s ", EDGE_ARGS(node->node->inputs[alone->input]));
    else
        text_add(out, "its result ");
    if (alone->cause == CAUSE_OVERFLOW)
        text_printf(out, "reaches %s, and %s ends at %.5g", NUMBER_BRIEF(alone->value), dtype,
                    dtype_largest(alone->dtype));
    else if (alone->cause == CAUSE_UNDERFLOW && size <= step / 2)
        text_printf(out, "has %s, which is 0 in %s", NUMBER_BRIEF(alone->value), dtype);
    else if (alone->cause == CAUSE_UNDERFLOW)
        text_printf(out, "has %s, and the least step of %s is %.2g", NUMBER_BRIEF(alone->value), dtype,
                    dtype_spacing_at(alone->dtype, 0));
    else
        text_printf(out, "reaches %s, where %s counts in steps of %.3g", NUMBER_BRIEF(alone->value), dtype, step);
}

void precision_write_evidence(const struct precision_node *node, struct text *out) {
    const struct lone_result *alone = &node->alone;
    if (alone->cause == CAUSE_REFUSAL) {
        text_printf(out, "the op refuses its inputs once they are rounded to %s", dtype_name(alone->dtype));
        return;
    }
    write_cause(node, out);
    if (alone->cause == CAUSE_OVERFLOW && alone->place == IN_OUTPUT) return;
    text_add(out, alone->deviation.shapes_differ ? "; the result " : "; then ");
    if (alone->deviation.shapes_differ)
        write_deviation(&alone->deviation, out);
    else
        write_element(&alone->deviation, &alone->shape, out);
}

// "  /norm/Pow  Pow", with its place and its line. It links to the value in `run`, or with 0 in the current one.
static struct row *add_node_row(const struct precision_page *self, const struct node *node, uint64_t run,
                                int64_t iteration) {
    struct row *row = page_row(self->page);
    row_add(row, STYLE_PLAIN, "  ");
    row_add_node_with_value(row, node, run);
    row_add(row, STYLE_OP, "  %s", node->op->name);
    if (node->graph->name || iteration >= 0) row_add(row, STYLE_PLAIN, " ");
    row_add_place(row, node, iteration);
    return row;
}

// Adds to the page's last row if there is room, and else below it. Returns the last row.
static struct row *add_words(const struct precision_page *self, struct row *row, const struct row *words) {
    bool fits = row_width(row) + 2 + row_width(words) <= self->style->width;
    if (!fits) row = page_row(self->page);
    row_add(row, STYLE_PLAIN, "%*s", fits ? 2 : 4, "");
    row_add_part(row, words, 0, words->text.size);
    return row;
}

static struct row *add_source(const struct precision_page *self, struct row *row, const struct node *node) {
    SCOPED(row) words = {0};
    const struct source_frame *frame = node_user_frame(node);
    if (frame) row_add_source_frame(&words, frame);
    return frame ? add_words(self, row, &words) : row;
}

static void add_more(const struct precision_page *self, size_t count) {
    page_say(self->page, STYLE_QUIET, "  and %zu more; `--all` lists them", count);
}

static bool is_listed(const struct precision *precision, const struct precision_node *node, bool harmless) {
    return node->fails && harmless == (!node->is_kept && judgement_passes(&precision->mixed));
}

static void add_failures(const struct precision_page *self, bool harmless) {
    const struct precision *precision = self->precision;
    size_t count = 0, shown = 0, most = self->style->lists_all ? SIZE_MAX : harmless ? MOST_HARMLESS : MOST_FAILURES;
    for (size_t i = 0; i < precision->nodes.count; i++)
        count += is_listed(precision, &precision->nodes.items[i], harmless);
    if (!count) return;
    page_row(self->page);
    say(self, STYLE_HEADING, "%zu node%s on %s own, given the %s run's inputs rounded%s:", count,
        count == 1 ? " fails" : "s fail", count == 1 ? "its" : "their", self->wide,
        harmless ? ", but the results hold all the same" : "");
    for (size_t i = 0; i < precision->nodes.count && shown < most; i++) {
        const struct precision_node *node = &precision->nodes.items[i];
        if (!is_listed(precision, node, harmless)) continue;
        struct row *row = add_node_row(self, node->node, node->run, node->iteration);
        row_add(row, harmless ? STYLE_WARNING : STYLE_BAD, "  %s", precision_cause_name(node));
        if (precision->runs > 1) row_add(row, STYLE_PLAIN, " in run %" PRIu64, node->run);
        add_source(self, row, node->node);
        SCOPED(text) evidence = {0};
        precision_write_evidence(node, &evidence);
        add_wrapped(self, 4, STYLE_PLAIN, &evidence);
        shown++;
    }
    if (shown < count) add_more(self, count - shown);
}

// Nodes to keep

// What may explain a node that is needed though it does not fail on its own.
static void add_hint(const struct precision_page *self, const struct precision_node *node, struct row *row) {
    for (int i = 0; i < node->node->input_count; i++) {
        const struct node *source = node->node->inputs[i].node;
        const gdbg_tensor *value = NULL;
        if (node_flow(source) == FLOW_CONSTANT && !node_is_model_input(source) && !source->defect)
            value = node_attr(source, "value")->tensors[0].stored;
        double number = value && value->count == 1 && dtype_is_float(value->dtype) ? tensor_double_at(value, 0) : 0;
        if (number == 0 || fabs(number) > dtype_spacing_at(node->alone.dtype, 0) / 2) continue;
        row_add(row, STYLE_WARNING, "  its constant %s is 0 in %s", NUMBER_BRIEF(number),
                dtype_name(node->alone.dtype));
        return;
    }
    if (node->iteration >= 0 && node->executions > self->precision->runs)
        row_add(row, STYLE_PLAIN, "  runs %" PRIu64 " times", node->executions);
}

static void add_kept_nodes(const struct precision_page *self) {
    const struct precision *precision = self->precision;
    size_t shown = 0;
    for (size_t i = 0; i < precision->nodes.count && (self->style->lists_all || shown < MOST_KEPT); i++) {
        const struct precision_node *node = &precision->nodes.items[i];
        if (!node->is_kept) continue;
        struct row *row = add_node_row(self, node->node, node->run, -1);
        row = add_source(self, row, node->node);
        if (!node->fails) add_hint(self, node, row);
        shown++;
    }
    if (shown < precision->kept_count) add_more(self, precision->kept_count - shown);
}

static void add_keeping(const struct precision_page *self) {
    const struct precision *precision = self->precision;
    size_t count = precision->kept_count;
    page_row(self->page);
    if (!judgement_passes(&precision->mixed)) {
        say(self, STYLE_HEADING, "No choice of nodes mends it. Even with all of them in %s:", self->wide);
        add_judgement(self, &precision->mixed);
        return;
    }
    if (count)
        say(self, STYLE_HEADING,
            "%s %zu of the %zu nodes in %s, with their constants%s:", precision->is_shadow ? "Compute" : "Keep", count,
            precision->nodes.count, self->wide, precision->widens_variables ? " and the variables" : "");
    else
        say(self, STYLE_HEADING, "Hold and update the variables in %s. No other node needs it.", self->wide);
    add_kept_nodes(self);
    say(self, STYLE_GOOD, "Verified by running that mixed model:");
    add_judgement(self, &precision->mixed);
    if (count > 1 && precision->is_minimal)
        say(self, STYLE_PLAIN, "With any one of them in %s it is clearly worse.", self->narrow);
    else if (count && !precision->is_minimal)
        say(self, STYLE_PLAIN, "Fewer may do: it would take too many runs to try each of them alone in %s.",
            self->narrow);
}

// The other nodes

enum nearness { NEAR_TOP, NEAR_BOTTOM, NEAR_DIGITS };
static const double far_limits[] = {[NEAR_TOP] = 1e-6, [NEAR_BOTTOM] = 1e-3, [NEAR_DIGITS] = 0};

// Greater is nearer; 0 for a node that is not worth showing.
static double nearness_of(const struct precision_node *node, enum nearness kind) {
    if (node->fails || node->is_kept) return 0;
    if (kind == NEAR_DIGITS) return node->alone.deviation.is_discrete ? 0 : node->alone.deviation.error;
    if (node->largest == 0 || node_family(node->node) == FAMILY_MOVE) return 0;
    return kind == NEAR_TOP ? node->largest / dtype_largest(node->alone.dtype)
                            : dtype_least_normal(node->alone.dtype) / node->largest;
}

static void add_near_node(const struct precision_page *self, const struct precision_node *node, enum nearness kind) {
    double part = nearness_of(node, kind), least = dtype_least_normal(node->alone.dtype);
    SCOPED(row) words = {0};
    if (kind == NEAR_DIGITS)
        row_add(&words, STYLE_PLAIN, "is off by %s on its own", PART_TEXT(part));
    else if (kind == NEAR_TOP)
        row_add(&words, part > 0.25 ? STYLE_WARNING : STYLE_PLAIN, "reaches %s, %s of the largest, %.5g",
                NUMBER_BRIEF(node->largest), PART_TEXT(part), dtype_largest(node->alone.dtype));
    else
        row_add(&words, part > 1 ? STYLE_WARNING : STYLE_PLAIN, "reaches only %s; digits fade below %.2g",
                NUMBER_BRIEF(node->largest), least);
    add_words(self, add_node_row(self, node->node, 0, -1), &words);
}

// The first is shown unless the limit is very far, and others only if it is near.
static void add_nearest(const struct precision_page *self, enum nearness kind) {
    const struct precision *precision = self->precision;
    double ceiling = INFINITY, near = kind == NEAR_DIGITS ? precision->lone_limit / 10 : 0.1;
    for (size_t shown = 0; shown < MOST_NEAR; shown++) {
        const struct precision_node *nearest = NULL;
        double best = shown ? near : far_limits[kind];
        for (size_t i = 0; i < precision->nodes.count; i++) {
            double own = nearness_of(&precision->nodes.items[i], kind);
            if (own <= best || own >= ceiling) continue;
            best = own;
            nearest = &precision->nodes.items[i];
        }
        if (!nearest) return;
        add_near_node(self, nearest, kind);
        ceiling = best;
    }
}

static void add_limits(const struct precision_page *self) {
    bool has_any = false;
    for (size_t i = 0; i < self->precision->nodes.count; i++) {
        const struct precision_node *node = &self->precision->nodes.items[i];
        for (enum nearness kind = NEAR_TOP; kind <= NEAR_DIGITS; kind++)
            has_any |= nearness_of(node, kind) > far_limits[kind];
    }
    if (!has_any) return;
    page_row(self->page);
    say(self, STYLE_HEADING, "Of the sound nodes, these come nearest to the limits of %s:", self->narrow);
    for (enum nearness kind = NEAR_TOP; kind <= NEAR_DIGITS; kind++) add_nearest(self, kind);
}

// What it all covers

static void write_coverage(const struct precision *precision, struct text *out) {
    text_printf(out, "This covers %" PRIu64 " run%s", precision->runs, PLURAL(precision->runs));
    if (precision->all_rows)
        text_printf(out, ", on rows 0 to %" PRIu64 " of %" PRIu64, precision->rows - 1, precision->all_rows);
    text_add(out, precision->has_made_up_inputs ? ", with made-up inputs: real ones may go further."
                                                : "; other inputs may go further.");
    if (precision->plain.output.result || precision->mixed.output.result)
        text_printf(out, " An output fails past %s (--rtol).", PART_TEXT(precision->tolerance));
    if (precision->plain.learning.result && !precision->is_shadow &&
        precision->plain.learning.result->kind == RESULT_UPDATE)
        text_add(out, " Variables and their optimizer keep their types, as in mixed-precision training.");
    const struct job_result *tally = NULL;
    for (size_t i = 0; !tally && i < precision->reference.list.count; i++) {
        const struct job_result *result = &precision->reference.list.items[i];
        if (result->kind == RESULT_TALLY && result->run) tally = result;
    }
    if (tally)
        text_printf(out, " What does not follow the weights smoothly, such as %s, only has to stay finite.",
                    tally->name);
    size_t lacking = precision->lacking.count;
    if (lacking)
        text_printf(out, " %zu node%s, such as the %s %s, cannot compute in %s, so what %s is not seen.", lacking,
                    PLURAL(lacking), precision->lacking.items[0]->op->name, precision->lacking.items[0]->name,
                    dtype_name(precision->wide), lacking == 1 ? "it loses" : "they lose");
}

static void add_file(const struct precision_page *self) {
    static const char *const formats[] = {
        [MIXED_ONNX] = "an ONNX file", [MIXED_GRAPH_DEF] = "a GraphDef", [MIXED_SAVED_MODEL] = "a SavedModel"};
    const struct precision *precision = self->precision;
    const char *path = self->style->written;
    size_t idle = precision->is_shadow ? 0 : precision->idle_count;
    if (!path && judgement_passes(&precision->mixed) && !(precision->is_shadow && judgement_passes(&precision->plain)))
        page_say(self->page, STYLE_PLAIN, "To write the %s model: `-o FILE`",
                 precision->kept_count || precision->is_shadow ? "mixed" : self->narrow);
    if (!path) return;
    say(self, STYLE_PLAIN, "Wrote %s, %s whose inputs and outputs have the same types as before.", path,
        formats[mixed_format_of(debugger_model(precision->debugger))]);
    if (idle)
        say(self, STYLE_PLAIN, "The job does not run %zu other node%s, left in %s.", idle, PLURAL(idle), self->wide);
}

gdbg_status *precision_view(const struct precision *precision, const struct precision_style *style, struct page *page) {
    const struct precision_page self = {precision, style, page, dtype_name(precision->wide),
                                        dtype_name(precision->narrow)};
    bool passes = judgement_passes(&precision->plain), any_fails = false;
    for (size_t i = 0; i < precision->nodes.count; i++)
        any_fails |= is_listed(precision, &precision->nodes.items[i], false);
    precision_json(precision, style->written, page_json(page));
    say(&self, passes ? STYLE_GOOD : STYLE_HEADING, "In %s the model %s, compared with %s:", self.narrow,
        passes ? "holds" : "goes wrong", self.wide);
    add_judgement(&self, &precision->plain);
    add_failures(&self, false);
    if (!passes && !any_fails) {
        page_row(page);
        say(&self, STYLE_PLAIN,
            "No node that matters is off by %s on its own: small errors add up, or tell only further on.",
            PART_TEXT(precision->lone_limit));
    }
    if (!passes && !any_fails && precision->first_broken) {
        say(&self, STYLE_PLAIN, "The first NaN or infinity appears at:");
        add_source(&self, add_node_row(&self, precision->first_broken, 0, -1), precision->first_broken);
    }
    if (!passes) add_keeping(&self);
    add_failures(&self, true);
    add_limits(&self);
    page_row(page);
    SCOPED(text) coverage = {0};
    write_coverage(precision, &coverage);
    add_wrapped(&self, 0, STYLE_QUIET, &coverage);
    add_file(&self);
    return text_status(&coverage);
}
