#include "src/views/why_parts.h"

#include "runtime/graph/names.h"
#include "runtime/kernels/data/lineage.h"
#include "runtime/tensor/convert.h"
#include "src/page/error.h"
#include "src/views/source_view.h"

static void write_index(struct json *json, struct element element) {
    if (!is_at_hand(element)) return;
    struct shape at = shape_coordinates(&element.value->tensor->shape, element.index);
    json_ints(json, "index", at.dims, (size_t)at.rank);
}

static void write_element(struct json *json, struct element element) {
    SCOPED(text) name = {0};
    write_value_name(element.value, &name);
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

static void write_execution(struct json *json, uint64_t run, const struct node *node, int64_t iteration) {
    json_uint(json, "run", run);
    json_text(json, "node", node->name);
    json_text(json, "op", node->op->name);
    json_text(json, "function", node->graph->name);
    if (iteration >= 0) json_int(json, "iteration", iteration);
}

static void write_place(struct json *json, const struct trace_value *value) {
    write_execution(json, run_of(value), value_maker(value), iteration_of(value));
}

static void write_bystanders(struct json *json, const char *key, const struct verdict *verdict, bool cleared) {
    size_t count = 0;
    for (size_t i = 0; i < verdict->bystanders.list.count; i++) {
        const struct bystander *bystander = &verdict->bystanders.list.items[i];
        if (bystander->cleared != cleared) continue;
        if (count++ == 0) json_open(json, key, '[');
        json_open(json, NULL, '{');
        write_execution(json, bystander->run, bystander->node, bystander->iteration);
        json_close(json, '}');
    }
    if (count) json_close(json, ']');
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
    json_text(json, "forward", cause->forward ? cause->forward->name : NULL);
    const struct trail *trail = &cause->trail;
    if (trail->clues.count) json_open(json, "clues", '[');
    for (size_t i = 0; i < trail->clues.count; i++) {
        const struct clue *clue = &trail->clues.items[i];
        json_open(json, NULL, '{');
        write_element(json, clue->element);
        json_text(json, "remark", clue->remark);
        if (clue->growth.factor) json_double(json, "growth", clue->growth.factor);
        json_close(json, '}');
    }
    if (trail->clues.count) json_close(json, ']');
}

static void write_source(struct json *json, const struct source_frame *frame) {
    if (!frame) return;
    json_open(json, "source", '{');
    source_frame_json(json, frame);
    json_close(json, '}');
}

static void write_pipeline_record(struct json *json, const struct data_lineage *lineage) {
    SCOPED(text) words = {0};
    lineage_describe(lineage, &words);
    json_text(json, "record", words.data);
    const struct data_lineage *record = lineage_essence(lineage);
    if (record->file) json_bytes(json, "file", *(const struct bytes *)record->file->data);
    if (record->file || (record->kind == LINEAGE_INPUT && record->number >= 0))
        json_int(json, "record_number", record->number);
}

static void write_data_source(struct json *json, const struct data_source *source) {
    if (source->row_count) json_ints(json, "rows", source->rows, source->row_count);
    if (source->record.size) json_bytes(json, "record", source->record);
    if (source->element.lineage) write_pipeline_record(json, source->element.lineage);
    json_text(json, "thread", source->thread);
}

static void write_cures(struct json *json, const struct cures *cures) {
    static const char *const kinds[] = {[CURE_ROW] = "row", [CURE_RATE] = "rate", [CURE_FLOOR] = "floor"};
    static const char *const outcomes[] = {
        [CURE_HOLDS] = "finite", [CURE_FAILS] = "fails", [CURE_OUT_OF_TIME] = "out_of_time"};
    if (cures->count) json_open(json, "trials", '[');
    for (const struct cure *cure = cures->items; cure < cures->items + cures->count; cure++) {
        SCOPED(text) change = {0};
        write_cure_change(cure, &change);
        json_open(json, NULL, '{');
        json_text(json, "kind", kinds[cure->kind]);
        json_text(json, "change", text_string(&change));
        json_text(json, "outcome", outcomes[cure->outcome]);
        json_ints(json, "runs", (int64_t[]){(int64_t)cure->first_run, (int64_t)cure->last_run}, 2);
        json_close(json, '}');
    }
    if (cures->count) json_close(json, ']');
}

static void write_harm(struct json *json, const struct harm *harm) {
    static const char *const kinds[] = {
        [HARM_DECIDES] = "decides", [HARM_OVERFLOW] = "overflow", [HARM_SKIPS] = "skips"};
    json_open(json, "harm", '{');
    json_text(json, "kind", kinds[harm->kind]);
    write_place(json, harm->hider);
    if (harm->kind != HARM_SKIPS && is_at_hand((struct element){harm->hider, harm->index}) &&
        dtype_is_numeric(harm->result->dtype) && shape_equal(&harm->result->shape, &harm->alternative->shape)) {
        write_index(json, (struct element){harm->hider, harm->index});
        json_double(json, "value", tensor_double_at(harm->result, harm->index));
        json_double(json, "instead", tensor_double_at(harm->alternative, harm->index));
    }
    SCOPED(text) name = {0};
    if (harm->difference.actual) write_effect_name(harm->difference.actual, &name);
    json_text(json, "changes", name.data);
    json_close(json, '}');
}

static void write_coverage(struct json *json, const struct why_answer *answer) {
    const struct verdict *verdict = answer->verdict;
    json_open(json, "covers", '{');
    json_ints(json, "runs", (int64_t[]){(int64_t)verdict->search.first_run, (int64_t)verdict->search.last_run}, 2);
    struct row_range rows = rows_covered(answer);
    if (rows.count) {
        json_ints(json, "rows", (int64_t[]){(int64_t)rows.first, (int64_t)(rows.first + rows.count - 1)}, 2);
        json_bool(json, "all_data",
                  rows.count == job_epoch_size(answer->job).rows && answer->pipeline != PIPELINE_UNFINISHED);
    } else if (answer->pipeline) {
        json_bool(json, "all_data", answer->pipeline == PIPELINE_FINISHED);
    }
    size_t count = 0;
    for (size_t i = 0; answer->job && i < answer->job->feeds.count; i++) {
        if (!answer->job->feeds.items[i].is_filler) continue;
        if (count++ == 0) json_open(json, "made_up", '[');
        SCOPED(text) name = {0};
        text_add_edge_name(&name, answer->job->feeds.items[i].tensor);
        json_text(json, NULL, text_string(&name));
    }
    if (count) json_close(json, ']');
    json_close(json, '}');
}

// What a variable held from the start was born in no step of the capture.
static void write_step(struct json *json, const struct trace_value *origin) {
    const struct capture_run *run = capture_run(origin->trace->model->capture, run_of(origin));
    if (run && (origin->step || origin->injected)) json_uint(json, "step", run->step);
}

void why_json(const struct why_answer *answer, struct json *json) {
    const struct verdict *verdict = answer->verdict;
    if (verdict->origins.count) {
        write_place(json, verdict->origins.items[0]);
        write_step(json, verdict->origins.items[0]);
        write_cause(json, &verdict->cause);
        write_path(json, &verdict->path);
        if (verdict->concern == CONCERN_HIDDEN) write_harm(json, &verdict->search.harm);
        write_places(json, "other_origins", &verdict->origins, 1);
        write_data_source(json, &verdict->source);
        write_cures(json, &verdict->cures);
        write_source(json, node_user_frame(node_in_source(verdict)));
    } else {
        json_uint(json, "run", verdict->run);
        if (!answer->question->tensor && !answer->is_of_replay_alone) write_coverage(json, answer);
    }
    if (verdict->search.skipped.count) json_uint(json, "skipped_runs", verdict->search.skipped.count);
    write_bystanders(json, "bystanders", verdict, true);
    write_bystanders(json, "suspects", verdict, false);
}

void run_error_view(const gdbg_status *error, const struct error_place *place, struct page *page) {
    struct json members = {0};
    if (place->run) json_uint(&members, "run", place->run);
    if (place->step) json_uint(&members, "step", place->step);
    if (place->rows.count) json_ints(&members, "rows", place->rows.items, place->rows.count);
    write_source(&members, place->source);
    page_add_error_with(page, error, &members);
    text_free(&members.text);
}
