// The stages that gather elements into datasets of their own.
#include "runtime/kernels/data/cursor.h"

#include <inttypes.h>

// A window has `elements`, and gives component `start` of each, or with -1 all.
static gdbg_status *elements_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    (void)pull;
    const struct dataset *dataset = cursor->dataset;
    struct data_element *element = shelf_at(&dataset->elements, (uint64_t)cursor->at.given);
    int64_t component = dataset->settings.start;
    if (!element || component < 0) {
        *out = data_element_retain(element);
        return NULL;
    }
    return data_element_of(&element->components[component], 1,
                           lineage_from(LINEAGE_COMPONENT, dataset->node, component, element->lineage), out);
}

static const struct data_stage elements_stage = {"window's elements", NULL, elements_next};

struct data_window {
    struct shelf elements;
    int64_t count;
};

static void data_window_free(struct data_window *window) { shelf_free(&window->elements); }

static gdbg_status *window_to_tensor(const struct cursor *cursor, struct data_window window, int component,
                                     gdbg_tensor **out) {
    AUTO(dataset) dataset = NULL;
    TRY(dataset_new(&elements_stage, cursor->dataset->node, &dataset));
    dataset->elements = shelf_share(window.elements);
    dataset->cardinality = window.count;
    dataset->settings.start = component;
    return dataset_to_tensor(dataset, out);
}

static struct data_lineage *window_lineage(const struct cursor *cursor, struct data_window window) {
    struct data_lineage *lineage = lineage_new(LINEAGE_BATCH, cursor->dataset->node, 0, (size_t)window.count);
    for (size_t i = 0; lineage && i < lineage->part_count; i++)
        lineage->parts[i] = lineage_retain(((struct data_element *)shelf_at(&window.elements, i))->lineage);
    return lineage;
}

// Sliding windows. The settings have the span of one as `count`. The shelf is a ring of that size, in which `count`
// elements start at `index`; `taken` more are to be passed over.

static gdbg_status *window_set_up(struct dataset *dataset) {
    struct stage_settings *settings = &dataset->settings;
    int64_t size = 0;
    TRY(dataset_int(dataset, "size", 1, &size));
    TRY(dataset_int(dataset, "shift", 1, &settings->shift));
    TRY(dataset_int(dataset, "stride", 1, &settings->step));
    TRY(dataset_bool(dataset, "drop_remainder", &settings->drops_remainder));
    if (__builtin_mul_overflow(size - 1, settings->step, &settings->count) || settings->count == INT64_MAX)
        settings->count = INT64_MAX - 1;
    settings->count++;
    int64_t count = dataset->cardinality = input_cardinality(dataset);
    int64_t least = settings->drops_remainder ? settings->count : 1;
    if (count >= 0) dataset->cardinality = count < least ? 0 : (count - least) / settings->shift + 1;
    return NULL;
}

static gdbg_status *fill_span(struct pull *pull, struct cursor *cursor) {
    struct cursor_place *at = &cursor->at;
    while (at->count < cursor->dataset->settings.count) {
        AUTO(data_element) element = NULL;
        TRY(pull_input(pull, cursor, 0, &element));
        if (!element) break;
        if (at->taken) {
            at->taken--;
            continue;
        }
        TRY(pull_count_in(pull, cursor, &element));
        TRY(shelf_put(&at->held, cursor_ring_place(cursor, at->count), element));
        at->count++;
    }
    return NULL;
}

static gdbg_status *slide(struct cursor *cursor) {
    struct cursor_place *at = &cursor->at;
    for (at->taken = cursor->dataset->settings.shift; at->taken && at->count; at->taken--, at->count--, at->index++) {
        cursor_count_out(cursor, shelf_at(&at->held, cursor_ring_place(cursor, 0)));
        TRY(shelf_put(&at->held, cursor_ring_place(cursor, 0), NULL));
    }
    return NULL;
}

static gdbg_status *window_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    const struct stage_settings *settings = &cursor->dataset->settings;
    TRY(fill_span(pull, cursor));
    if (cursor->at.count < (settings->drops_remainder ? settings->count : 1)) return NULL;
    SCOPED(data_window) window = {0};
    int width = INT32_MAX;
    for (; window.count <= (cursor->at.count - 1) / settings->step; window.count++) {
        struct data_element *element =
            shelf_at(&cursor->at.held, cursor_ring_place(cursor, window.count * settings->step));
        width = MIN(width, element->count);
        TRY(shelf_put(&window.elements, (uint64_t)window.count, element));
    }
    AUTO(data_element) windows = NULL;
    TRY(data_element_new(width, window_lineage(cursor, window), &windows));
    for (int i = 0; i < width; i++) TRY(window_to_tensor(cursor, window, i, &windows->components[i]));
    TRY(slide(cursor));
    *out = STEAL(windows);
    return NULL;
}

// Groups by key. The shelf has `count` of them, in the order of their keys, and those before `index` have been flushed
// at the end of the input. Input 1 is what the last full one was reduced to.

struct keyed_window {
    struct object object;
    int64_t key, size;
    struct data_window window;
};

static gdbg_status *group_copy(struct object *to, const struct object *from) {
    memcpy(to + 1, from + 1, sizeof(struct keyed_window) - sizeof *to);
    object_retain(((struct keyed_window *)to)->window.elements.root);
    return NULL;
}

static void group_destroy(struct object *object) { data_window_free(&((struct keyed_window *)object)->window); }

static const struct object_type group_type = {"group", sizeof(struct keyed_window), group_copy, group_destroy};

enum { KEY_FUNCTION, REDUCE_FUNCTION, SIZE_FUNCTION };
// The level's phases. From the second on its `number` is the key, and in the last its `element` is the window.
enum { FINDING_KEY, FINDING_SIZE, REDUCING };

static gdbg_status *edit_group(struct cursor *cursor, int64_t index, struct keyed_window **out) {
    struct object **place = NULL;
    TRY(shelf_place(&cursor->at.held, (uint64_t)index, &place));
    TRY(object_unshare(place));
    *out = (struct keyed_window *)*place;
    return NULL;
}

// The place of the first group whose key is not less.
static int64_t find_group(const struct cursor *cursor, int64_t key) {
    int64_t low = 0, high = cursor->at.count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (((struct keyed_window *)shelf_at(&cursor->at.held, (uint64_t)middle))->key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gdbg_status *call_for_number(struct pull *pull, struct cursor *cursor, struct stage_call call, int64_t *out) {
    AUTO(data_element) results = NULL;
    TRY(pull_call(pull, cursor, call, &results));
    TRY(stage_error(cursor, expect_scalar_result(results, DT_INT64)));
    *out = *(const int64_t *)results->components[0]->data;
    return NULL;
}

// Keeps the key, which must last until the call has begun, as the cursor's element.
static gdbg_status *key_argument(struct cursor *cursor, int64_t key, struct tensor_span *out) {
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_from(DT_INT64, SCALAR_SHAPE, &key, &tensor));
    data_element_release(STEAL(cursor->at.element));
    TRY(data_element_of(&tensor, 1, lineage_new(LINEAGE_GENERATED, cursor->dataset->node, key, 0),
                        &cursor->at.element));
    *out = (struct tensor_span){cursor->at.element->components, 1};
    return NULL;
}

static gdbg_status *add_group(struct pull *pull, struct cursor *cursor, int64_t index) {
    struct stage_call call = {SIZE_FUNCTION};
    int64_t key = pull->level->number, size = 0;
    TRY(key_argument(cursor, key, &call.state));
    TRY(call_for_number(pull, cursor, call, &size));
    if (size <= 0) return stage_error(cursor, INVALID("the window of key %" PRId64 " has size %" PRId64, key, size));
    AUTO(object) group = object_new(&group_type);
    TRY(ALLOCATED(group));
    ((struct keyed_window *)group)->key = key;
    ((struct keyed_window *)group)->size = size;
    struct shelf *groups = &cursor->at.held;
    for (uint64_t i = (uint64_t)cursor->at.count; i > (uint64_t)index; i--)
        TRY(shelf_put(groups, i, shelf_at(groups, i - 1)));
    TRY(shelf_put(groups, (uint64_t)index, group));
    cursor->at.count++;
    return NULL;
}

// Empties a group into the level, unless it is empty.
static gdbg_status *flush_group(struct pull *pull, struct cursor *cursor, int64_t index) {
    struct keyed_window *group = NULL;
    TRY(edit_group(cursor, index, &group));
    SCOPED(data_window) window = group->window;
    group->window = (struct data_window){0};
    struct level *level = pull->level;
    level_clear(level);
    if (window.count == 0) return NULL;
    int64_t news = cursor->at.held_news;
    for (uint64_t i = 0; i < (uint64_t)window.count; i++) cursor_count_out(cursor, shelf_at(&window.elements, i));
    TRY(data_element_new(1, window_lineage(cursor, window), &level->element));
    level->element->seen_before = news == cursor->at.held_news;
    level->phase = REDUCING;
    level->number = group->key;
    return window_to_tensor(cursor, window, -1, &level->element->components[0]);
}

static gdbg_status *sort_element(struct pull *pull, struct cursor *cursor) {
    struct level *level = pull->level;
    if (level->phase == FINDING_KEY)
        TRY(call_for_number(pull, cursor, (struct stage_call){KEY_FUNCTION, .element = level->element},
                            &level->number));
    level->phase = FINDING_SIZE;
    int64_t index = find_group(cursor, level->number);
    struct keyed_window *group = shelf_at(&cursor->at.held, (uint64_t)index);
    if (!group || group->key != level->number) TRY(add_group(pull, cursor, index));
    TRY(edit_group(cursor, index, &group));
    TRY(pull_count_in(pull, cursor, &level->element));
    TRY(shelf_put(&group->window.elements, (uint64_t)group->window.count, level->element));
    level_clear(level);
    return ++group->window.count == group->size ? flush_group(pull, cursor, index) : NULL;
}

static gdbg_status *reduce_window(struct pull *pull, struct cursor *cursor) {
    struct level *level = pull->level;
    struct stage_call call = {REDUCE_FUNCTION, .element = level->element};
    AUTO(data_element) results = NULL;
    TRY(key_argument(cursor, level->number, &call.state));
    TRY(pull_call(pull, cursor, call, &results));
    TRY(pull_open_inner(pull, cursor, 1, results, !level->element->seen_before));
    level_clear(level);
    return NULL;
}

static gdbg_status *group_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    for (;;) {
        if (pull->level->phase == REDUCING) TRY(reduce_window(pull, cursor));
        if (cursor->inputs.count > 1 && cursor->inputs.items[1]) {
            TRY(pull_input(pull, cursor, 1, out));
            if (*out) return NULL;
            TRY(pull_open_inner(pull, cursor, 1, NULL, false));
        }
        TRY(pull_hold_input(pull, cursor));
        if (!pull->level->element && cursor->at.index == cursor->at.count) return NULL;
        TRY(pull->level->element ? sort_element(pull, cursor) : flush_group(pull, cursor, cursor->at.index++));
    }
}

static gdbg_status *visit_groups(const struct cursor *cursor, element_visitor *visit, void *context) {
    for (uint64_t g = 0; g < (uint64_t)cursor->at.count; g++) {
        const struct keyed_window *group = shelf_at(&cursor->at.held, g);
        for (uint64_t i = 0; i < (uint64_t)group->window.count; i++)
            TRY(visit(context, shelf_at(&group->window.elements, i)));
    }
    return NULL;
}

static gdbg_status *group_set_up(struct dataset *dataset) {
    if (input_cardinality(dataset) == CARDINALITY_INFINITE) dataset->cardinality = CARDINALITY_INFINITE;
    return NULL;
}

static const struct data_stage window_stage = {"window", window_set_up, window_next, .visit_held = cursor_visit_ring};
static const struct data_stage group_stage = {"group_by_window", group_set_up, group_next, .visit_held = visit_groups};

const struct kernel_def data_window_kernels[] = {
    {DATASET_ROW("WindowDataset", &window_stage)},
    {DATASET_ROW("GroupByWindowDataset", &group_stage)},
    {DATASET_ROW("ExperimentalGroupByWindowDataset", &group_stage)},
    {0},
};
