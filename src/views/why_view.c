#include "src/diagnosis/trace/handover.h"
#include "src/views/why_parts.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/job/find.h"
#include "src/views/columns.h"
#include "src/views/elements.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_STEPS = 12, MOST_CLUES = 6, WIDEST_NAME = 38, WIDEST_OP = 10 };

static struct shown_tensor shown_of(struct trace_value *value) {
    struct shown_tensor shown = {{value->name, .detail = DETAIL_NONE}};
    if (value->entry)
        shown = shown_entry(value->entry);
    else if (value->tensor)
        shown = shown_value(value->name, value->tensor, value->trace->pool);
    shown.entry.tensor = value->name;
    shown.is_variable = value_is_version(value);
    return shown;
}

void write_value_name(const struct trace_value *value, struct text *out) {
    if (value_is_version(value))
        text_add(out, value->name.node->name);
    else
        text_add_edge_name(out, value->name);
}

void write_effect_name(const struct run_effect *effect, struct text *out) {
    if (effect->kind == RUN_EFFECT_VARIABLE)
        text_add(out, effect->name.node->name);
    else
        text_add_edge_name(out, effect->name);
}

// Parts of rows

static void write_value_title(const struct trace_value *value, struct text *out) {
    text_add_edge_title(out, (struct edge){value->name.node, value_is_version(value) ? -1 : value->name.slot});
}

// A tensor of the current run is linked to its value, and any other to its node.
static void add_name(struct row *row, const struct verdict *verdict, const struct trace_value *value) {
    SCOPED(text) name = {0};
    write_value_title(value, &name);
    row_add(row, STYLE_NAME, "%s", text_string(&name));
    text_truncate(&name, 0);
    node_write_name(value->name.node, &name);
    if (value_is_version(value) || !value->step || value->guessed || run_of(value) != verdict->current_run) {
        row_link(row, "ni %s", text_string(&name));
        return;
    }
    size_t number = 0;
    for (const struct trace_step *step = value->step->previous; step && step->run == verdict->current_run;
         step = step->previous)
        number += step->outputs[value->name.slot] != NULL;
    text_truncate(&name, 0);
    tensor_write_name(value->name, &name);
    if (number || value->step->iteration >= 0)
        row_link(row, "pt -n %zu %s", number, text_string(&name));
    else
        row_link(row, "pt %s", text_string(&name));
}

// "log:0[2,1] = -inf", or what is known of the whole tensor.
static void add_element(struct row *row, const struct verdict *verdict, struct element element) {
    add_name(row, verdict, element.value);
    if (!is_at_hand(element)) {
        struct shown_tensor shown = shown_of(element.value);
        const gdbg_tensor *whole = element.value->tensor;
        row_add(row, STYLE_PLAIN, "  ");
        if (whole && whole->count == 0)
            row_add(row, STYLE_PLAIN, "has shape %s", SHAPE_TEXT(&whole->shape));
        else
            row_add_health(row, &shown.entry);
        return;
    }
    const gdbg_tensor *tensor = element.value->tensor;
    struct shape at = shape_coordinates(&tensor->shape, element.index);
    SCOPED(text) number = {0};
    element_write(tensor, element.index, &number);
    row_add(row, STYLE_PLAIN, "%s = ", at.rank ? SHAPE_TEXT(&at) : "");
    row_add(row, element_is_bad(tensor, element.index) ? STYLE_BAD : STYLE_PLAIN, "%s", text_string(&number));
}

static void add_execution(struct row *row, const struct node *node, int64_t iteration) {
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    row_add_place(row, node, iteration);
}

static void add_maker(struct row *row, const struct trace_value *value) {
    add_execution(row, value_maker(value), iteration_of(value));
}

static void add_run(struct row *row, const struct verdict *verdict, enum style style, const char *before,
                    uint64_t run) {
    if (run)
        row_add(row, style, "%sin %s", before, RUN_TEXT(verdict->traces.items[0]->model, run));
    else
        row_add(row, style, "%sduring initialisation", before);
}

struct row *indented_row(struct page *page) {
    struct row *row = page_row(page);
    row_pad(row, NAME_COLUMN);
    return row;
}

void add_heading(struct page *page, const char *heading) {
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "%s", heading);
}

// Sections

static void add_bad_subject(const struct verdict *verdict, struct row *row) {
    struct trace_value *subject = verdict->path.items[verdict->path.count - 1];
    if (verdict->concern == CONCERN_VARIABLE) row_add(row, STYLE_PLAIN, "No fetch is bad yet, but the variable ");
    add_name(row, verdict, subject);
    row_add(row, STYLE_PLAIN, " holds ");
    row_add(row, STYLE_BAD, "%s", badness_name(subject->bad));
    add_run(row, verdict, STYLE_PLAIN, " ", verdict->run);
    row_add(row, STYLE_PLAIN, ".");
}

static void add_skipped_runs(const struct verdict *verdict, struct row *row) {
    uint64_t last = verdict->search.last_run, count = verdict->search.skipped.count,
             streak = verdict->search.skipped.streak;
    if (last == 1)
        row_add(row, STYLE_BAD, "run 1 skips its update");
    else if (2 * streak >= count)
        row_add(row, STYLE_BAD, "every run from %" PRIu64 " to %" PRIu64 " skips its update", last + 1 - streak, last);
    else
        row_add(row, STYLE_BAD, "%" PRIu64 " of runs %" PRIu64 " to %" PRIu64 " skip their update", count,
                verdict->search.first_run, last);
}

// The value that the hider was given.
static const char *hidden_name(const struct verdict *verdict) {
    const struct trace_value *given = verdict->path.items[verdict->path.count - 2];
    return given->bad & verdict->search.harm.kinds & BAD_NAN ? "a NaN" : "an infinity";
}

static void add_hidden_subject(const struct verdict *verdict, struct page *page) {
    const struct harm *harm = &verdict->search.harm;
    struct row *row = page_row(page);
    row_add(row, STYLE_PLAIN, "No fetch holds NaN or Inf, but ");
    if (harm->kind == HARM_SKIPS) {
        add_skipped_runs(verdict, row);
    } else {
        row_add(row, STYLE_BAD, "%s %s", hidden_name(verdict), harm->was_tried ? "does harm" : "leaves its mark");
        add_run(row, verdict, STYLE_PLAIN, " ", verdict->run);
    }
    row_add(row, STYLE_PLAIN, ".");
    row = page_row(page);
    if (harm->kind == HARM_SKIPS) {
        row_add(row, STYLE_PLAIN, "In run %" PRIu64 ", %s is caught by ", verdict->run, hidden_name(verdict));
    } else {
        row_add(row, STYLE_PLAIN, "It is hidden by ");
    }
    add_maker(row, harm->hider);
    row_add(row, STYLE_PLAIN, "%s.",
            harm->kind == HARM_SKIPS      ? ""
            : harm->kind == HARM_OVERFLOW ? ", which makes a wrong number of it"
                                          : ", whose result it decides");
}

static void add_headline(const struct verdict *verdict, struct page *page) {
    const struct trace_value *origin = verdict->origins.items[0];
    if (verdict->concern == CONCERN_HIDDEN)
        add_hidden_subject(verdict, page);
    else
        add_bad_subject(verdict, page_row(page));
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "It starts at ");
    add_maker(row, origin);
    if (run_of(origin) != verdict->run) add_run(row, verdict, STYLE_WARNING, ", ", run_of(origin));
    row_add(row, STYLE_PLAIN, ": ");
    row_add(row, STYLE_BAD, "%s", verdict->cause.words.data);
    row_add(row, STYLE_PLAIN, ".");
    if (!verdict->cause.forward) return;
    row = page_row(page);
    row_add(row, STYLE_PLAIN, "That is in the gradient of ");
    add_execution(row, verdict->cause.forward, -1);
    row_add(row, STYLE_PLAIN, ".");
}

static void add_operands(const struct verdict *verdict, struct page *page) {
    const struct cause *cause = &verdict->cause;
    const struct node *node = value_maker(cause->element.value);
    page_row(page);
    add_element(indented_row(page), verdict, cause->element);
    const struct trace_value *unrecorded = NULL;
    for (size_t i = 0; i < cause->operands.count; i++) {
        const struct operand_of *operand = &cause->operands.items[i];
        struct row *row = indented_row(page);
        row_add(row, STYLE_QUIET, "%s ", i ? " and" : "from");
        add_element(row, verdict, operand->element);
        if (cause->operands.count > 2) row_add(row, STYLE_QUIET, "  %s", node_input_name(node, operand->input));
        if (!cause->operands.exact && is_at_hand(operand->element) && operand->element.value->tensor->count > 1)
            row_add(row, STYLE_QUIET, "  and other elements");
        if (operand->element.value->guessed) unrecorded = operand->element.value;
    }
    if (cause->first_bad != cause->element.index) {
        struct shape at = shape_coordinates(&cause->element.value->tensor->shape, cause->first_bad);
        row_add(indented_row(page), STYLE_QUIET, "An earlier element, %s, is bad too, but is not the cause.",
                SHAPE_TEXT(&at));
    }
    if (unrecorded)
        page_say(page, STYLE_WARNING, "The dump has no record of %s, so it may start there or earlier.",
                 unrecorded->name.node->name);
    else if (cause->element.index == NO_INDEX)
        page_say(page, STYLE_QUIET,
                 "The dump has only summaries here, so whole tensors were followed and not elements.");
}

static void add_growth(const struct clue *clue, struct page *page) {
    bool is_variable = clue->element.value->version;
    struct row *row = indented_row(page);
    row_add(row, STYLE_WARNING, "whose largest grew %.3g-fold in ", clue->growth.factor);
    if (clue->growth.count == 1)
        row_add(row, STYLE_WARNING, "the %s before", is_variable ? "run" : "pass");
    else
        row_add(row, STYLE_WARNING, "each of the %zu %s before", clue->growth.count, is_variable ? "runs" : "passes");
    SCOPED(text) name = {0};
    node_write_name(clue->element.value->name.node, &name);
    row_add(row, STYLE_PLAIN, ": ");
    row_add(row, STYLE_COMMAND, "trend %s", text_string(&name));
    row_link(row, "trend %s", text_string(&name));
}

static void add_clue(const struct verdict *verdict, const struct clue *clue, struct page *page) {
    enum { NOTABLY_GROWN = 10 };
    const struct trail *trail = &verdict->cause.trail;
    const struct trace_value *value = clue->element.value;
    struct row *row = indented_row(page);
    add_element(row, verdict, clue->element);
    const struct capture_parameter *weight = value_parameter(value);
    const char *maker = weight ? "weight" : value->step && value->step->fed ? "fed" : value->name.node->op->name;
    row_add(row, STYLE_OP, "  (%s)", value_is_version(value) ? "variable" : maker);
    const struct trace_value *before =
        clue == trail->clues.items ? verdict->cause.element.value : clue[-1].element.value;
    if (iteration_of(value) >= 0 && iteration_of(value) != iteration_of(before))
        row_add_place(row, value->name.node, iteration_of(value));
    if (clue->remark) row_add(row, STYLE_WARNING, " %s", clue->remark);
    if (value == trail_large_variable(trail) && trail->grown_by >= NOTABLY_GROWN)
        row_add(row, STYLE_WARNING, " over %s times its largest %s",
                NUMBER_BRIEF(pow(10, floor(log10(trail->grown_by)))),
                weight && !isnan(weight->first_largest) ? "in step 1" : "before run 1");
    if (clue->growth.factor) add_growth(clue, page);
}

// The first few, the last, and those that say something.
static bool is_key_clue(const struct trail *trail, size_t at, size_t *remarks) {
    const struct clue *clue = &trail->clues.items[at];
    if (at < MOST_CLUES / 2 || at + 1 == trail->clues.count || clue->growth.factor) return true;
    return clue->remark && ++*remarks <= MOST_CLUES / 2;
}

static void add_clues(const struct verdict *verdict, bool in_full, struct page *page) {
    static const char *const headings[] = {[TRAIT_ZERO] = "Where the 0 comes from:",
                                           [TRAIT_NEGATIVE] = "Where the negative number comes from:",
                                           [TRAIT_LARGE] = "Where the large number comes from:",
                                           [TRAIT_EMPTY] = "Why there are no elements:",
                                           [TRAIT_VALUE] = "What chose the mask there:"};
    const struct trail *trail = &verdict->cause.trail;
    if (trail->clues.count) add_heading(page, headings[verdict->cause.trait]);
    for (size_t i = 0, skipped = 0, remarks = 0; i < trail->clues.count; i++) {
        if (!in_full && trail->clues.count > MOST_CLUES && !is_key_clue(trail, i, &remarks)) {
            skipped++;
            continue;
        }
        if (skipped == 1) add_clue(verdict, &trail->clues.items[i - 1], page);
        if (skipped > 1) row_add(indented_row(page), STYLE_QUIET, "... %zu more", skipped);
        skipped = 0;
        add_clue(verdict, &trail->clues.items[i], page);
    }
    SCOPED(text) source = {0};
    data_source_write(&verdict->source, &source);
    if (source.size) row_add(indented_row(page), STYLE_WARNING, "See %s.", source.data);
    struct row_range batch = verdict->batch;
    if (!source.size && batch.count > 1)
        row_add(indented_row(page), STYLE_QUIET, "Run %" PRIu64 " was fed rows %" PRIu64 " to %" PRIu64 ".",
                run_of(verdict->origins.items[0]), batch.first, batch.first + batch.count - 1);
}

static bool turns_to_nan(const value_list *path, size_t at) {
    return at && (path->items[at]->bad & BAD_NAN) && !(path->items[at - 1]->bad & BAD_NAN);
}

// A step that only passes a value on is left out, unless it leaves a call.
static bool is_worth_showing(const value_list *path, size_t at) {
    const struct trace_value *value = path->items[at];
    if (at == 0 || at + 1 == path->count) return true;
    bool is_proxy = value->step && node_is_proxy(value->step->node);
    if (is_proxy && edge_equal(value->name, path->items[at + 1]->name) && is_worth_showing(path, at + 1)) return false;
    if (value_is_version(value)) return value->step != NULL;
    return !value->copy_of || node_callee(value->name.node, 0);
}

// Those near the ends, where infinity turns to NaN, and where a variable takes it to a later run.
static bool is_landmark(const value_list *path, size_t at) {
    return at < MOST_STEPS / 2 || at + MOST_STEPS / 4 >= path->count || turns_to_nan(path, at) ||
           value_is_version(path->items[at]) || run_of(path->items[at]) != run_of(path->items[at - 1]);
}

// The widths of the names and ops of a path.
struct path_columns {
    size_t name, op;
    struct name_census names;
};

static void path_columns_free(struct path_columns *columns) { name_census_free(&columns->names); }

static gdbg_status *path_columns_suit(struct path_columns *columns, const struct trace_value *value) {
    SCOPED(text) name = {0};
    write_value_title(value, &name);
    columns->name = MAX(columns->name, name.size);
    columns->op = MAX(columns->op, MIN(strlen(value_maker(value)->op->name), WIDEST_OP));
    return name_census_add(&columns->names, text_bytes(&name));
}

static void add_step(const struct verdict *verdict, const value_list *path, size_t at,
                     const struct path_columns *columns, struct page *page) {
    struct trace_value *value = path->items[at];
    const struct node *node = value_maker(value);
    if (at && run_of(value) != run_of(path->items[at - 1])) {
        struct row *row = indented_row(page);
        add_run(row, verdict, STYLE_WARNING, "then, ", run_of(value));
        row_add(row, STYLE_WARNING, ":");
    }
    struct row *row = indented_row(page);
    SCOPED(row) name = {0};
    add_name(&name, verdict, value);
    row_add_fitted_name(row, &columns->names, &name, 0, columns->name);
    row_pad(row, NAME_COLUMN + columns->name + strlen("  "));
    row_add(row, STYLE_OP, "%-*s", (int)columns->op, node->op->name);
    row_add(row, STYLE_PLAIN, "  ");
    struct shown_tensor shown = shown_of(value);
    if (value->guessed || shown.entry.detail == DETAIL_NONE)
        row_add(row, STYLE_QUIET, "not recorded");
    else
        row_add_health(row, &shown.entry);
    if (!at || node->graph != value_maker(path->items[at - 1])->graph ||
        iteration_of(value) != iteration_of(path->items[at - 1]))
        row_add_place(row, node, iteration_of(value));
    const char *rule = turns_to_nan(path, at) ? nan_from_infinity(node, path->items[at - 1]) : NULL;
    if (rule) row_add(row, STYLE_WARNING, "  %s gives NaN", rule);
    if (at && comes_from_pipeline(value))
        row_add(indented_row(page), STYLE_WARNING,
                "The dump does not say that the iterator gave that element, but nothing else used it.");
}

static gdbg_status *add_path(const struct verdict *verdict, bool in_full, struct page *page) {
    AUTO_FREE value_list path = {0};
    SCOPED(path_columns) columns = {0};
    for (size_t i = 0; i < verdict->path.count; i++) {
        if (!in_full && !is_worth_showing(&verdict->path, i)) continue;
        bool stays = path.count && value_is_version(verdict->path.items[i]) &&
                     path.items[path.count - 1]->name.node == verdict->path.items[i]->name.node;
        bool is_news = verdict->path.items[i]->step && (in_full || i + 1 == verdict->path.count);
        if (stays && !is_news) continue; // in the same variable
        TRY(VEC_PUSH(&path, verdict->path.items[i]));
        TRY(path_columns_suit(&columns, verdict->path.items[i]));
    }
    if (path.count < 2) return NULL;
    if (!in_full) columns.name = MIN(columns.name, WIDEST_NAME);
    add_heading(page, "How it spreads:");
    for (size_t at = 0, skipped = 0; at < path.count; at++) {
        if (!in_full && path.count > MOST_STEPS && !is_landmark(&path, at) &&
            (skipped || !is_landmark(&path, at + 1))) {
            skipped++;
            continue;
        }
        if (skipped) row_add(indented_row(page), STYLE_QUIET, "... %zu more, which -a shows", skipped);
        skipped = 0;
        add_step(verdict, &path, at, &columns, page);
    }
    return NULL;
}

// "[3] = 0, and not 2", or what there is to say of tensors of different shapes.
static void add_contrast(struct row *row, const gdbg_tensor *actual, const char *words, const gdbg_tensor *other,
                         size_t index) {
    if (!shape_equal(&actual->shape, &other->shape)) {
        row_add(row, STYLE_PLAIN, " has shape %s, %s %s", SHAPE_TEXT(&actual->shape), words, SHAPE_TEXT(&other->shape));
        return;
    }
    struct shape at = shape_coordinates(&actual->shape, index);
    SCOPED(text) is = {0};
    SCOPED(text) would_be = {0};
    element_write(actual, index, &is);
    element_write(other, index, &would_be);
    row_add(row, STYLE_PLAIN, "%s = ", at.rank ? SHAPE_TEXT(&at) : "");
    row_add(row, STYLE_BAD, "%s", text_string(&is));
    row_add(row, STYLE_PLAIN, ", %s %s", words, text_string(&would_be));
}

static void add_harm(const struct verdict *verdict, struct page *page) {
    const struct harm *harm = &verdict->search.harm;
    if (verdict->concern != CONCERN_HIDDEN || harm->kind == HARM_SKIPS) return;
    add_heading(page, "What it changes:");
    struct row *row = indented_row(page);
    add_name(row, verdict, harm->hider);
    add_contrast(row, harm->result,
                 harm->kind == HARM_OVERFLOW ? "where without the overflow it is"
                                             : "where a number in its place can give",
                 harm->alternative, harm->index);
    const struct run_effect *actual = harm->difference.actual;
    if (!harm->was_tried) {
        row_add(indented_row(page), STYLE_WARNING, "Whether that matters in the end cannot be tried %s.",
                harm->hider->trace->dump ? "on a dump" : "before the run is over");
    } else if (!actual) {
        row_add(indented_row(page), STYLE_PLAIN, "With that, the run takes another course.");
    } else if (!edge_equal(actual->name, harm->hider->name)) {
        SCOPED(text) name = {0};
        write_effect_name(actual, &name);
        row = indented_row(page);
        row_add(row, STYLE_NAME, "%s", edge_title(actual->name) ? edge_title(actual->name) : text_string(&name));
        add_contrast(row, actual->value, "and would then be", harm->difference.other->value, harm->difference.index);
        row_add(row, STYLE_OP, "  (%s)",
                (const char *[]){[RUN_EFFECT_FETCH] = "fetched",
                                 [RUN_EFFECT_VARIABLE] = "variable",
                                 [RUN_EFFECT_STORED] = "stored for a later run"}[actual->kind]);
    }
}

static void add_named(const struct verdict *verdict, const struct bystander *named, struct page *page) {
    struct row *row = indented_row(page);
    add_execution(row, named->node, named->iteration);
    row_add(row, STYLE_PLAIN, "  %s", badness_name(named->kinds));
    bool spans_runs = !verdict->origins.count && verdict->search.first_run != verdict->search.last_run;
    if (named->run != verdict->run || spans_runs)
        add_run(row, verdict, STYLE_QUIET, spans_runs ? ", first " : " ", named->run);
}

static void add_rest(size_t count, bool in_full, struct page *page) {
    if (!in_full && count > MOST_NAMED)
        row_add(indented_row(page), STYLE_QUIET, "... %zu more, which -a shows", count - MOST_NAMED);
}

static void add_other_origins(const struct verdict *verdict, bool in_full, struct page *page) {
    if (verdict->origins.count > 1) add_heading(page, "It also comes from:");
    for (size_t i = 1; i < verdict->origins.count && (in_full || i <= MOST_NAMED); i++) {
        const struct trace_value *value = verdict->origins.items[i];
        add_named(verdict, &(struct bystander){value_maker(value), iteration_of(value), run_of(value), value->bad},
                  page);
    }
    add_rest(verdict->origins.count - 1, in_full, page);
}

const struct bystander *add_bystander_rows(const struct why_answer *answer, bool cleared, const char *heading,
                                           struct page *page) {
    const struct verdict *verdict = answer->verdict;
    const struct bystander *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < verdict->bystanders.list.count; i++) {
        const struct bystander *bystander = &verdict->bystanders.list.items[i];
        if (bystander->cleared != cleared) continue;
        if (!first) add_heading(page, heading);
        if (!first) first = bystander;
        if (count++ < MOST_NAMED || answer->in_full) add_named(verdict, bystander, page);
    }
    add_rest(count, answer->in_full, page);
    return first;
}

static gdbg_status *add_source_line(const struct node *node, struct page *page) {
    const struct source_frame *frame = node_user_frame(node);
    if (!frame) return NULL;
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "Made at ");
    row_add_source_frame(row, frame);
    SCOPED(text) code = {0};
    source_frame_code(frame, &code);
    if (code.size) row_add(indented_row(page), STYLE_PLAIN, "%s", code.data);
    return text_status(&code);
}

gdbg_status *why_view(const struct why_answer *answer, struct page *page) {
    const struct verdict *verdict = answer->verdict;
    if (page_json(page)) why_json(answer, page_json(page));
    if (verdict->origins.count == 0) {
        all_clear_view(answer, page);
        return NULL;
    }
    add_headline(verdict, page);
    add_operands(verdict, page);
    add_clues(verdict, answer->in_full, page);
    TRY(add_path(verdict, answer->in_full, page));
    add_harm(verdict, page);
    add_other_origins(verdict, answer->in_full, page);
    add_bystander_rows(answer, false, "These made NaN or Inf too, and may have a part in it:", page);
    add_bystander_rows(answer, true, "Not to blame:", page);
    if (verdict->cause.remedy) {
        add_heading(page, "The usual remedy:");
        row_add_prose(indented_row(page), STYLE_PLAIN, bytes_of(verdict->cause.remedy));
    }
    add_cures(verdict, page);
    return add_source_line(node_in_source(verdict), page);
}
