#include "runtime/kernels/data/iterator.h"

#include "base/interrupt.h"

enum { DEEPEST_PULL = 4000 }; // cursors, those of datasets that functions make included

static void place_free(struct cursor_place *place) {
    data_file_release(place->file);
    data_element_release(place->element);
    shelf_free(&place->held);
    *place = (struct cursor_place){0};
}

static gdbg_status *cursor_copy(struct object *to, const struct object *from) {
    struct cursor *copy = (struct cursor *)to;
    const struct cursor *cursor = (const struct cursor *)from;
    memcpy(to + 1, from + 1, sizeof *copy - sizeof *to);
    memory_clear(&copy->inputs, sizeof copy->inputs);
    dataset_retain(copy->dataset);
    data_file_retain(copy->at.file);
    data_element_retain(copy->at.element);
    object_retain(copy->at.held.root);
    object_retain(copy->memory.cache.root);
    for (size_t i = 0; i < cursor->inputs.count; i++) {
        TRY(VEC_PUSH(&copy->inputs, cursor->inputs.items[i]));
        object_retain((struct object *)cursor->inputs.items[i]);
    }
    return NULL;
}

static void cursor_destroy(struct object *object) {
    struct cursor *cursor = (struct cursor *)object;
    while (cursor->inputs.count) cursor_release(cursor->inputs.items[--cursor->inputs.count]);
    free(cursor->inputs.items);
    place_free(&cursor->at);
    shelf_free(&cursor->memory.cache);
    dataset_release(cursor->dataset);
}

static const struct object_type cursor_type = {"cursor", sizeof(struct cursor), cursor_copy, cursor_destroy};

static gdbg_status *cursor_unshare(struct cursor **cursor) {
    struct object *object = &(*cursor)->object;
    TRY(object_unshare(&object));
    *cursor = (struct cursor *)object;
    return NULL;
}

void level_clear(struct level *level) {
    data_element_release(STEAL(level->element));
    while (level->gathered.count) data_element_release(level->gathered.items[--level->gathered.count]);
    level->phase = 0;
    level->number = 0;
}

// Beginning a pass

static gdbg_status *cursor_new(struct dataset *dataset, struct cursor **out) {
    AUTO(object) object = object_new(&cursor_type);
    TRY(ALLOCATED(object));
    struct cursor *cursor = (struct cursor *)object;
    cursor->dataset = dataset_retain(dataset);
    while (cursor->inputs.count < dataset->inputs.count) TRY(VEC_PUSH(&cursor->inputs, NULL));
    // A count that goes on for ever, as that of `enumerate` does, is no data to be seen.
    cursor->spent = dataset->inputs.count == 0 &&
                    (dataset->cardinality == CARDINALITY_INFINITE || dataset->cardinality > INT64_MAX / 2);
    *out = (struct cursor *)STEAL(object);
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the pipeline, which is limited
gdbg_status *cursor_begin(struct pull *pull, struct dataset *dataset, struct cursor **cursor) {
    TRY(*cursor ? cursor_unshare(cursor) : cursor_new(dataset, cursor));
    struct cursor *own = *cursor;
    place_free(&own->at);
    while (own->inputs.count > dataset->inputs.count) cursor_release(own->inputs.items[--own->inputs.count]);
    if (dataset->stage->begin) return dataset->stage->begin(pull, own);
    for (size_t i = 0; i < dataset->inputs.count; i++) TRY(pull_begin_input(pull, own, i));
    return NULL;
}

gdbg_status *pull_begin_input(struct pull *pull, struct cursor *cursor, size_t index) {
    return cursor_begin(pull, cursor->dataset->inputs.items[index], &cursor->inputs.items[index]);
}
// NOLINTEND(misc-no-recursion)

gdbg_status *pull_open_inner(struct pull *pull, struct cursor *cursor, size_t index, const struct data_element *results,
                             bool is_news) {
    while (cursor->inputs.count <= index) TRY(VEC_PUSH(&cursor->inputs, NULL));
    struct cursor **inner = &cursor->inputs.items[index];
    cursor_release(STEAL(*inner));
    if (!results) return NULL;
    struct dataset *dataset = NULL;
    TRY(stage_error(cursor, expect_scalar_result(results, DT_VARIANT)));
    TRY(stage_error(cursor, dataset_in(results->components[0], &dataset)));
    gdbg_status *status = cursor_begin(pull, dataset, inner);
    if (status) cursor_release(STEAL(*inner));
    if (*inner && !is_news) (*inner)->spent = true;
    return status;
}

// Taking an element

static bool can_only_repeat(const struct cursor *cursor) {
    size_t own_inputs = cursor->dataset->inputs.count;
    for (size_t i = 0; i < cursor->inputs.count; i++) {
        const struct cursor *input = cursor->inputs.items[i];
        if (input ? !input->spent : i < own_inputs) return false;
    }
    return own_inputs && cursor->at.held_news == 0;
}

static gdbg_status *ask_stage(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    struct level *above = pull->level;
    if (above && !above->below) TRY(NEW(above->below, 1));
    pull->level = above ? above->below : &pull->errand->top;
    pull->depth++;
    gdbg_status *status = cursor->dataset->stage->next(pull, cursor, out);
    if (!pull_is_suspended(status)) level_clear(pull->level);
    pull->depth--;
    pull->level = above;
    return status;
}

gdbg_status *cursor_next(struct pull *pull, struct cursor **cursor, struct data_element **out) {
    if (!*cursor) return status_new(GDBG_FAILED_PRECONDITION, "the iterator failed as it began a pass");
    if ((*cursor)->at.ended) return NULL;
    if (pull->depth == DEEPEST_PULL)
        return status_new(GDBG_RESOURCE_EXHAUSTED, "datasets are nested more than %d deep", DEEPEST_PULL);
    if (pull->foresees || !pull->call->calls->reply) TRY(interrupt_check());
    TRY(cursor_unshare(cursor));
    struct cursor *own = *cursor;
    TRY(ask_stage(pull, own, out));
    own->at.ended = !*out;
    own->at.given += *out != NULL;
    own->gave_news = !own->spent;
    own->spent = own->spent || own->at.ended || own->at.given == own->dataset->cardinality || can_only_repeat(own);
    return NULL;
}

gdbg_status *pull_hold_input(struct pull *pull, struct cursor *cursor) {
    return pull->level->element ? NULL : pull_input(pull, cursor, 0, &pull->level->element);
}

gdbg_status *pull_gather(struct pull *pull, struct cursor *cursor, size_t index, bool *ended) {
    struct level *level = pull->level;
    struct data_element *element = NULL;
    TRY(VEC_RESERVE(&level->gathered, 1));
    TRY(pull_input(pull, cursor, index, &element));
    *ended = !element;
    if (element) level->gathered.items[level->gathered.count++] = element;
    return NULL;
}

// Buffers

// NOLINTNEXTLINE(misc-no-recursion): as deep as the pipeline, which is limited
gdbg_status *cursor_visit_waiting(const struct cursor *cursor, element_visitor *visit, void *context) {
    if (!cursor) return NULL;
    if (cursor->at.element) TRY(visit(context, cursor->at.element));
    if (cursor->dataset->stage->visit_held) TRY(cursor->dataset->stage->visit_held(cursor, visit, context));
    for (size_t i = 0; i < cursor->inputs.count; i++)
        TRY(cursor_visit_waiting(cursor->inputs.items[i], visit, context));
    return NULL;
}

gdbg_status *cursor_visit_ring(const struct cursor *cursor, element_visitor *visit, void *context) {
    for (int64_t i = 0; i < cursor->at.count; i++)
        TRY(visit(context, shelf_at(&cursor->at.held, cursor_ring_place(cursor, i))));
    return NULL;
}

gdbg_status *pull_count_in(struct pull *pull, struct cursor *cursor, struct data_element **element) {
    if (!cursor->inputs.items[0]->gave_news && !(*element)->seen_before) {
        struct data_element *copy = NULL;
        TRY(data_element_of((*element)->components, (*element)->count, lineage_retain((*element)->lineage), &copy));
        copy->seen_before = true;
        data_element_release(*element);
        *element = copy;
    }
    pull_count_bytes(pull, cursor, data_element_weight(*element));
    cursor->at.held_news += !(*element)->seen_before;
    return NULL;
}

void pull_count_bytes(struct pull *pull, struct cursor *cursor, size_t bytes) {
    cursor->at.held_bytes += bytes;
    pull->iterator->bytes_taken += bytes;
}

void cursor_count_out(struct cursor *cursor, const struct data_element *element) {
    cursor->at.held_bytes -= data_element_weight(element);
    cursor->at.held_news -= !element->seen_before;
}

static void copy_memory(struct dataset_memory *to, const struct dataset_memory *from) {
    struct shelf old = to->cache;
    *to = *from;
    object_retain(to->cache.root);
    shelf_free(&old);
}

// NULL if the node has made another dataset since.
static const struct stage_memory *memory_of(const struct pull *pull, const struct dataset *dataset) {
    const struct stage_memory *memory = (const void *)store_peek(pull->call->env->store, dataset->memory);
    return memory && memory->datasets == dataset->serial ? memory : NULL;
}

void pull_recall(const struct pull *pull, struct cursor *cursor) {
    const struct stage_memory *memory = memory_of(pull, cursor->dataset);
    if (memory) copy_memory(&cursor->memory, &memory->latest);
}

gdbg_status *pull_remember(const struct pull *pull, const struct cursor *cursor) {
    TRY(pull_must_be_real(pull));
    if (!memory_of(pull, cursor->dataset)) return NULL;
    struct stage_memory *memory = NULL;
    TRY(store_edit(pull->call->env->store, cursor->dataset->memory, &stage_memory_type, &memory));
    copy_memory(&memory->latest, &cursor->memory);
    return NULL;
}

// A dataset that reshuffles has one stream, of which each pass takes the next two words as its seeds.
gdbg_status *pull_seed_pass(struct pull *pull, struct cursor *cursor) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    struct philox stream = {.key = settings->seeds[0], .high = settings->seeds[1]};
    pull_recall(pull, cursor);
    uint64_t pass = cursor->memory.passes++;
    if (settings->reshuffles) {
        uint32_t words[PHILOX_BLOCK_WORDS];
        philox_fill(philox_skip(stream, pass / 2), words, 1);
        stream = (struct philox){.key = words[pass % 2 * 2], .high = words[pass % 2 * 2 + 1]};
    }
    cursor->at.random = (struct philox_reader){stream};
    return pull_remember(pull, cursor);
}

gdbg_status *stage_error(const struct cursor *cursor, gdbg_status *error) {
    if (!error || interrupt_caused(error)) return error;
    const struct node *node = cursor->dataset->node;
    return status_prefix(error, "%s (node '%s')", cursor->dataset->stage->name, node->name);
}
