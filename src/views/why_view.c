#include "src/views/why_view.h"

#include "src/debugger/find.h"
#include "src/page/number.h"
#include "src/views/elements.h"
#include "src/views/source_view.h"
#include "src/views/summary.h"

#include <inttypes.h>

enum { MOST_STEPS = 12, MOST_CLUES = 6, MOST_NAMED = 5, NAME_COLUMN = 2, WIDEST_NAME = 48 };

// A variable that was restored is first seen in run 1.
static uint64_t run_of(const struct trace_value *value) {
    return value->step ? value->step->run : value->injected ? value->trace->last_run : MAX(value->trace->first_run, 1);
}

static int64_t iteration_of(const struct trace_value *value) { return value->step ? value->step->iteration : -1; }

static bool is_at_hand(struct element element) {
    return value_tensor(element.value) && element.index < element.value->tensor->count;
}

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

static void write_name(const struct trace_value *value, struct text *out) {
    text_add(out, value->name.node->name);
    if (!value_is_version(value)) text_printf(out, ":%d", value->name.slot);
}

// JSON

static void write_index(struct json *json, struct element element) {
    if (!is_at_hand(element)) return;
    struct shape at = shape_coordinates(&element.value->tensor->shape, element.index);
    json_ints(json, "index", at.dims, (size_t)at.rank);
}

static void write_element(struct json *json, struct element element) {
    SCOPED(text) name = {0};
    write_name(element.value, &name);
    json_text(json, "name", text_string(&name));
    write_index(json, element);
    if (is_at_hand(element)) json_double(json, "value", number_at(element));
}

static void write_operands(struct json *json, struct element output, const struct operands *operands) {
    write_index(json, output);
    bool known = operands->count != 0;
    for (size_t i = 0; i < operands->count; i++) known &= is_at_hand(operands->items[i].element);
    if (!known) return;
    json_open(json, "operands", '[');
    for (size_t i = 0; i < operands->count; i++) json_double(json, NULL, number_at(operands->items[i].element));
    json_close(json, ']');
    json_open(json, "inputs", '[');
    for (size_t i = 0; i < operands->count; i++) {
        json_open(json, NULL, '{');
        write_element(json, operands->items[i].element);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_place(struct json *json, const struct trace_value *value) {
    const struct node *node = value_maker(value);
    json_uint(json, "run", run_of(value));
    json_text(json, "node", node->name);
    json_text(json, "op", node->op->name);
    json_text(json, "function", node->graph->name);
    if (iteration_of(value) >= 0) json_int(json, "iteration", iteration_of(value));
}

static void write_places(struct json *json, const char *key, const value_list *values, size_t first) {
    if (first >= values->count) return;
    json_open(json, key, '[');
    for (size_t i = first; i < values->count; i++) {
        json_open(json, NULL, '{');
        write_place(json, values->items[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

// An update of a variable stands for two nodes: the op, and the variable.
static void write_path(struct json *json, const value_list *path) {
    const char *last = "";
    json_open(json, "path", '[');
    for (size_t i = 0; i < path->count; i++) {
        const struct trace_value *value = path->items[i], *next = i + 1 < path->count ? path->items[i + 1] : NULL;
        bool passes_through = next && next->step && next->step == value->step;
        const char *names[] = {value_maker(value)->name, passes_through ? NULL : value->name.node->name};
        for (size_t n = 0; n < ARRAY_SIZE(names) && names[n]; n++) {
            if (strcmp(names[n], last) != 0) json_text(json, NULL, names[n]);
            last = names[n];
        }
    }
    json_close(json, ']');
}

static void write_cause(struct json *json, const struct cause *cause) {
    write_operands(json, (struct element){cause->element.value, cause->first_bad}, &cause->first_operands);
    if (cause->first_bad != cause->element.index) {
        json_open(json, "harmful", '{');
        write_operands(json, cause->element, &cause->operands);
        json_close(json, '}');
    }
    json_text(json, "cause", cause->words.data);
    json_text(json, "remedy", cause->remedy);
    if (cause->clues.count) json_open(json, "clues", '[');
    for (size_t i = 0; i < cause->clues.count; i++) {
        json_open(json, NULL, '{');
        write_element(json, cause->clues.items[i].element);
        json_text(json, "remark", cause->clues.items[i].remark);
        if (i + 1 == cause->clues.count && cause->growth.factor) json_double(json, "growth", cause->growth.factor);
        json_close(json, '}');
    }
    if (cause->clues.count) json_close(json, ']');
}

static void write_json(struct json *json, const struct verdict *verdict) {
    if (verdict->origins.count) {
        write_place(json, verdict->origins.items[0]);
        write_cause(json, &verdict->cause);
        write_path(json, &verdict->path);
        write_places(json, "other_origins", &verdict->origins, 1);
        const struct source_frame *frame = node_user_frame(value_maker(verdict->origins.items[0]));
        if (frame) json_open(json, "source", '{');
        if (frame) source_frame_json(json, frame);
        if (frame) json_close(json, '}');
    } else {
        json_uint(json, "run", verdict->run);
    }
    write_places(json, "bystanders", &verdict->bystanders, 0);
}

// Parts of rows

// A tensor of the current run is linked to its value, and any other to its node.
static void add_name(struct row *row, const struct verdict *verdict, const struct trace_value *value) {
    SCOPED(text) name = {0};
    write_name(value, &name);
    row_add(row, STYLE_NAME, "%s", text_string(&name));
    text_truncate(&name, 0);
    node_write_name(value->name.node, &name);
    if (value_is_version(value) || !value->step || value->guessed || run_of(value) != verdict->run) {
        row_link(row, "ni %s", text_string(&name));
        return;
    }
    size_t number = 0;
    for (const struct trace_step *step = value->step->previous; step && step->run == verdict->run;
         step = step->previous)
        number += step->outputs[value->name.slot] != NULL;
    if (number || value->step->iteration >= 0)
        row_link(row, "pt -n %zu %s:%d", number, text_string(&name), value->name.slot);
    else
        row_link(row, "pt %s:%d", text_string(&name), value->name.slot);
}

// "log:0[2,1] = -inf", or what is known of the whole tensor.
static void add_element(struct row *row, const struct verdict *verdict, struct element element) {
    add_name(row, verdict, element.value);
    if (!is_at_hand(element)) {
        struct shown_tensor shown = shown_of(element.value);
        row_add(row, STYLE_PLAIN, "  ");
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

static void add_maker(struct row *row, const struct trace_value *value) {
    const struct node *node = value_maker(value);
    row_add_node_name(row, node);
    row_add(row, STYLE_OP, " (%s)", node->op->name);
    row_add_place(row, node, iteration_of(value));
}

static void add_run(struct row *row, enum style style, const char *before, uint64_t run) {
    if (run)
        row_add(row, style, "%sin run %" PRIu64, before, run);
    else
        row_add(row, style, "%sduring initialisation", before);
}

static struct row *indented_row(struct page *page) {
    struct row *row = page_row(page);
    row_pad(row, NAME_COLUMN);
    return row;
}

static void add_heading(struct page *page, const char *heading) {
    page_row(page);
    row_add(page_row(page), STYLE_HEADING, "%s", heading);
}

// Sections

static void add_headline(const struct verdict *verdict, struct page *page) {
    struct trace_value *subject = verdict->path.items[verdict->path.count - 1], *origin = verdict->origins.items[0];
    struct row *row = page_row(page);
    if (verdict->concern == CONCERN_VARIABLE) row_add(row, STYLE_PLAIN, "No fetch is bad yet, but the variable ");
    add_name(row, verdict, subject);
    row_add(row, STYLE_PLAIN, " holds ");
    row_add(row, STYLE_BAD, "%s", badness_name(subject->bad));
    add_run(row, STYLE_PLAIN, " ", verdict->run);
    row_add(row, STYLE_PLAIN, ".");
    row = page_row(page);
    row_add(row, STYLE_HEADING, "It starts at ");
    add_maker(row, origin);
    if (run_of(origin) != verdict->run) add_run(row, STYLE_WARNING, ", ", run_of(origin));
    row_add(row, STYLE_PLAIN, ": ");
    row_add(row, STYLE_BAD, "%s", verdict->cause.words.data);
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

static void add_growth(const struct cause *cause, struct page *page) {
    const char *unit = cause->large_variable ? "run" : "pass";
    struct row *row = indented_row(page);
    row_add(row, STYLE_WARNING, "which grew %.3g-fold in ", cause->growth.factor);
    if (cause->growth.count == 1)
        row_add(row, STYLE_WARNING, "the %s before", unit);
    else
        row_add(row, STYLE_WARNING, "each of the %zu %s before", cause->growth.count,
                cause->large_variable ? "runs" : "passes");
    SCOPED(text) name = {0};
    node_write_name(cause->clues.items[cause->clues.count - 1].element.value->name.node, &name);
    row_add(row, STYLE_PLAIN, ": ");
    row_add(row, STYLE_COMMAND, "trend %s", text_string(&name));
    row_link(row, "trend %s", text_string(&name));
}

static void add_clues(const struct verdict *verdict, bool in_full, struct page *page) {
    static const char *const headings[] = {[TRAIT_ZERO] = "Where the 0 comes from:",
                                           [TRAIT_NEGATIVE] = "Where the negative number comes from:",
                                           [TRAIT_LARGE] = "Where the large number comes from:"};
    const struct cause *cause = &verdict->cause;
    size_t count = cause->clues.count;
    if (count == 0) return;
    add_heading(page, headings[cause->trait]);
    for (size_t i = 0; i < count; i++) {
        if (!in_full && count > MOST_CLUES && i == MOST_CLUES - 2) {
            row_add(indented_row(page), STYLE_QUIET, "... %zu more", count - 1 - i);
            i = count - 1;
        }
        const struct clue *clue = &cause->clues.items[i];
        const struct trace_value *value = clue->element.value;
        struct row *row = indented_row(page);
        add_element(row, verdict, clue->element);
        bool fed = value->step && value->step->fed;
        row_add(row, STYLE_OP, "  (%s)",
                value_is_version(value) ? "variable"
                : fed                   ? "fed"
                                        : value->name.node->op->name);
        if (iteration_of(value) != iteration_of(cause->element.value))
            row_add_place(row, value->name.node, iteration_of(value));
        if (clue->remark) row_add(row, STYLE_WARNING, " %s", clue->remark);
    }
    if (cause->growth.factor) add_growth(cause, page);
}

static bool turns_to_nan(const value_list *path, size_t at) {
    return at && (path->items[at]->bad & BAD_NAN) && !(path->items[at - 1]->bad & BAD_NAN);
}

// A step that only passes a value on is left out, unless it leaves a call.
static bool is_worth_showing(const value_list *path, size_t at) {
    const struct trace_value *value = path->items[at];
    if (at == 0 || at + 1 == path->count) return true;
    if (value_is_version(value)) return value->step != NULL;
    return !value->copy_of || node_callee(value->name.node, 0);
}

// Those near the ends, where infinity turns to NaN, and where a variable takes it to a later run.
static bool is_landmark(const value_list *path, size_t at) {
    return at < MOST_STEPS / 2 || at + MOST_STEPS / 4 >= path->count || turns_to_nan(path, at) ||
           value_is_version(path->items[at]) || run_of(path->items[at]) != run_of(path->items[at - 1]);
}

static void add_step(const struct verdict *verdict, const value_list *path, size_t at, size_t column,
                     struct page *page) {
    struct trace_value *value = path->items[at];
    const struct node *node = value_maker(value);
    if (at && run_of(value) != run_of(path->items[at - 1])) {
        struct row *row = indented_row(page);
        add_run(row, STYLE_WARNING, "then, ", run_of(value));
        row_add(row, STYLE_WARNING, ":");
    }
    struct row *row = indented_row(page);
    add_name(row, verdict, value);
    row_pad(row, column);
    row_add(row, STYLE_OP, "%s", node->op->name);
    row_add(row, STYLE_PLAIN, "  ");
    struct shown_tensor shown = shown_of(value);
    if (value->guessed || shown.entry.detail == DETAIL_NONE)
        row_add(row, STYLE_QUIET, "not recorded");
    else
        row_add_health(row, &shown.entry);
    if (!at || node->graph != value_maker(path->items[at - 1])->graph ||
        iteration_of(value) != iteration_of(path->items[at - 1]))
        row_add_place(row, node, iteration_of(value));
    const char *rule = turns_to_nan(path, at) ? nan_from_infinity(node) : NULL;
    if (rule) row_add(row, STYLE_WARNING, "  %s gives NaN", rule);
}

static gdbg_status *add_path(const struct verdict *verdict, bool in_full, struct page *page) {
    AUTO_FREE value_list path = {0};
    size_t widest = 0;
    for (size_t i = 0; i < verdict->path.count; i++) {
        if (!in_full && !is_worth_showing(&verdict->path, i)) continue;
        bool stays = path.count && value_is_version(verdict->path.items[i]) &&
                     path.items[path.count - 1]->name.node == verdict->path.items[i]->name.node;
        if (stays && !in_full && i + 1 < verdict->path.count) continue; // in the same variable
        TRY(VEC_PUSH(&path, verdict->path.items[i]));
        widest = MAX(widest, strlen(verdict->path.items[i]->name.node->name) + strlen(":0  "));
    }
    if (path.count < 2) return NULL;
    add_heading(page, "How it spreads:");
    for (size_t at = 0, skipped = 0; at < path.count; at++) {
        if (!in_full && path.count > MOST_STEPS && !is_landmark(&path, at) &&
            (skipped || !is_landmark(&path, at + 1))) {
            skipped++;
            continue;
        }
        if (skipped) row_add(indented_row(page), STYLE_QUIET, "... %zu more, which -a shows", skipped);
        skipped = 0;
        add_step(verdict, &path, at, NAME_COLUMN + MIN(widest, WIDEST_NAME), page);
    }
    return NULL;
}

static void add_others(const struct verdict *verdict, const char *heading, const value_list *values, size_t first,
                       bool in_full, struct page *page) {
    if (first >= values->count) return;
    add_heading(page, heading);
    size_t end = in_full ? values->count : MIN(values->count, first + MOST_NAMED);
    for (size_t i = first; i < end; i++) {
        const struct trace_value *value = values->items[i];
        struct row *row = indented_row(page);
        add_maker(row, value);
        row_add(row, STYLE_PLAIN, "  %s", badness_name(value->bad));
        if (run_of(value) != verdict->run) add_run(row, STYLE_QUIET, " ", run_of(value));
    }
    if (end < values->count)
        row_add(indented_row(page), STYLE_QUIET, "... %zu more, which -a shows", values->count - end);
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

static bool tells_of_health(const struct dump *dump) {
    for (size_t i = 0; i < dump->entries.count; i++) {
        if (dump->entries.items[i].detail != DETAIL_NONE) return true;
    }
    return false;
}

static void add_all_clear(const struct verdict *verdict, const struct question *question, bool in_full,
                          struct page *page) {
    const struct trace *trace = verdict->traces.items[0];
    if (trace->dump && !tells_of_health(trace->dump)) {
        page_say(page, STYLE_WARNING, "This dump does not say which tensors hold NaN or Inf.");
        return;
    }
    struct row *row = page_row(page);
    if (question->tensor)
        row_add(row, STYLE_GOOD, "%s holds no NaN or Inf", question->tensor);
    else
        row_add(row, STYLE_GOOD, "%s NaN or Inf", verdict->bystanders.count ? "No fetch holds" : "Nothing has made a");
    add_run(row, STYLE_GOOD, " ", verdict->run);
    row_add(row, STYLE_GOOD, "%s.", trace->next ? " so far" : trace->dump ? ", as far as the dump shows" : "");
    if (question->tensor || !verdict->bystanders.count) return;
    add_others(verdict, "These make some, which have done no harm:", &verdict->bystanders, 0, in_full, page);
    SCOPED(text) name = {0};
    node_write_name(verdict->bystanders.items[0]->name.node, &name);
    page_say(page, STYLE_QUIET, "To ask about one: `why %s`", text_string(&name));
}

gdbg_status *why_view(const struct verdict *verdict, const struct question *question, bool in_full, struct page *page) {
    if (page_json(page)) write_json(page_json(page), verdict);
    if (verdict->origins.count == 0) {
        add_all_clear(verdict, question, in_full, page);
        return NULL;
    }
    add_headline(verdict, page);
    add_operands(verdict, page);
    add_clues(verdict, in_full, page);
    TRY(add_path(verdict, in_full, page));
    add_others(verdict, "It also comes from:", &verdict->origins, 1, in_full, page);
    add_others(verdict, "Not to blame:", &verdict->bystanders, 0, in_full, page);
    if (verdict->cause.remedy) {
        add_heading(page, "The usual remedy:");
        row_add_prose(indented_row(page), STYLE_PLAIN, bytes_of(verdict->cause.remedy));
    }
    return add_source_line(value_maker(verdict->origins.items[0]), page);
}
