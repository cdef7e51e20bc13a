#include "src/diagnosis/blame/container_items.h"

#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/diagnosis/blame/follow.h"

#include <xxhash.h>

enum { UNKNOWN_POSITION = -1, ANY_POSITION = -2 };

// A bad item is listed once for each way in which it may be sought.
struct indexed_item {
    uint64_t key;
    size_t order;
    const struct container_put *put;
    size_t from;
};

struct put_index {
    struct container_put *by_container; // and then by order
    struct indexed_item *items;         // by key and then by order
    size_t item_count;
};

const struct trace_value *container_of(const struct trace_step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (step->inputs[i] && step->inputs[i]->container) return step->inputs[i]->container;
    }
    return step->output_count && step->outputs[0] ? step->outputs[0]->container : NULL;
}

// Each thread runs a queue's node for itself.
const void *container_key(const struct trace_value *container) {
    bool is_queue = container && node_purpose(container->name.node) == PURPOSE_QUEUE;
    return is_queue ? (const void *)container->name.node : container;
}

// Items

struct items items_of(const struct trace_step *step, struct trace_value *value) {
    const gdbg_tensor *tensor = value->tensor;
    int input = node_traits(step->node)->positions;
    struct items items = {value, .numbered = input == POSITIONS_BY_ROW, .count = 1};
    if (node_has(step->node, OP_BY_ROWS) && tensor->shape.rank) items.count = (size_t)tensor->shape.dims[0];
    items.size = tensor->count / MAX(items.count, 1);
    const gdbg_tensor *positions = input > 0 && input < step->input_count ? value_tensor(step->inputs[input]) : NULL;
    if (positions && dtype_is_integer(positions->dtype) && positions->count == items.count) items.positions = positions;
    return items;
}

static int64_t position_of(const struct items *items, size_t item) {
    return items->positions  ? tensor_int_at(items->positions, item)
           : items->numbered ? (int64_t)item
                             : UNKNOWN_POSITION;
}

static struct bytes contents_of(const struct items *items, size_t item) {
    size_t size = items->size * dtype_size(items->value->tensor->dtype);
    return (struct bytes){(const char *)items->value->tensor->data + item * size, size};
}

bool items_match(const struct items *put, size_t from, const struct items *taken, size_t to, bool by_contents) {
    int64_t put_at = position_of(put, from), taken_at = position_of(taken, to);
    bool positioned = put_at != UNKNOWN_POSITION && taken_at != UNKNOWN_POSITION;
    if (positioned ? put_at != taken_at : !by_contents) return false;
    return !by_contents || bytes_equal(contents_of(put, from), contents_of(taken, to));
}

// The index

static uint64_t hash_of_contents(const struct items *items, size_t item) {
    struct bytes contents = contents_of(items, item);
    return XXH3_64bits(contents.data, contents.size);
}

static uint64_t key_of(struct item_match match, const void *container, uint64_t contents, int64_t position) {
    const uint64_t parts[] = {match.container ? (uintptr_t)container + 1 : 0, match.contents ? contents : 0,
                              (uint64_t)position};
    return XXH3_64bits(parts, sizeof parts);
}

static bool has_bad_element(const struct items *items, size_t item) {
    for (size_t i = item * items->size; i < (item + 1) * items->size; i++) {
        if (items->value->elements[i]) return true;
    }
    return false;
}

typedef VEC(struct indexed_item) item_list;

static gdbg_status *list_items(const struct container_put *put, item_list *out) {
    struct trace_value *value = put->step->inputs[put->input];
    TRY(value_classify(value));
    if (!value->elements) return NULL;
    struct items items = items_of(put->step, value);
    for (size_t from = 0; from < items.count; from++) {
        if (!has_bad_element(&items, from)) continue;
        uint64_t contents = hash_of_contents(&items, from);
        int64_t position = position_of(&items, from);
        for (int way = 0; way < 4; way++) {
            struct item_match match = {way & 1, way & 2};
            struct indexed_item item = {key_of(match, put->container, contents, position), put->order, put, from};
            if (match.contents || position != UNKNOWN_POSITION) TRY(VEC_PUSH(out, item));
            item.key = key_of(match, put->container, contents, ANY_POSITION);
            if (match.contents) TRY(VEC_PUSH(out, item));
        }
    }
    return NULL;
}

#define COMPARED(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_puts(const void *left, const void *right) {
    const struct container_put *a = left, *b = right;
    if (a->container != b->container) return COMPARED((uintptr_t)a->container, (uintptr_t)b->container);
    return a->order != b->order ? COMPARED(a->order, b->order) : a->input - b->input;
}

static int compare_orders(const void *left, const void *right) {
    return COMPARED(((const struct container_put *)left)->order, ((const struct container_put *)right)->order);
}

static int compare_items(const void *left, const void *right) {
    const struct indexed_item *a = left, *b = right;
    if (a->key != b->key) return COMPARED(a->key, b->key);
    if (a->order != b->order) return COMPARED(a->order, b->order);
    return a->put != b->put ? COMPARED((uintptr_t)a->put, (uintptr_t)b->put) : COMPARED(a->from, b->from);
}

static void add_up_badness(struct container_put *all, size_t count, bool by_container) {
    for (size_t i = 0; i < count; i++) {
        bool goes_on = i && (!by_container || all[i].container == all[i - 1].container);
        all[i].bad_so_far = all[i].step->inputs[all[i].input]->bad | (goes_on ? all[i - 1].bad_so_far : 0);
    }
}

gdbg_status *container_puts_index(struct trace *trace) {
    if (trace->put_index) return NULL;
    struct container_put *all = trace->container_puts.items;
    size_t count = trace->container_puts.count;
    AUTO_FREE item_list items = {0};
    for (size_t i = 0; i < count; i++) {
        all[i].container = container_key(container_of(all[i].step));
        TRY(interrupt_check());
        TRY(list_items(&all[i], &items));
    }
    struct put_index *index = NULL;
    TRY(ARENA_NEW(&trace->arena, index, 1));
    TRY(ALLOCATED(index->by_container = arena_copy(&trace->arena, all, count, sizeof *all)));
    TRY(ALLOCATED(index->items = arena_copy(&trace->arena, items.items, items.count, sizeof *items.items)));
    index->item_count = items.count;
    qsort(index->by_container, count, sizeof *all, compare_puts);
    qsort(index->items, index->item_count, sizeof *index->items, compare_items);
    add_up_badness(all, count, false);
    add_up_badness(index->by_container, count, true);
    trace->put_index = index;
    return NULL;
}

// Searching

// How many of the sorted elements come before `key`.
static size_t count_before(const void *key, const void *elements, size_t count, size_t size,
                           int (*compare)(const void *, const void *)) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)elements + middle * size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct container_puts container_puts_in(const struct trace *trace, const void *container,
                                        const struct trace_step *step) {
    struct container_put *all = trace->put_index->by_container, key = {.container = container};
    size_t begin = count_before(&key, all, trace->container_puts.count, sizeof key, compare_puts);
    key.order = step->order + 1;
    size_t end = count_before(&key, all, trace->container_puts.count, sizeof key, compare_puts);
    return (struct container_puts){all + begin, end - begin};
}

struct container_puts container_puts_anywhere(const struct trace *trace, const struct trace_step *step) {
    struct container_put *all = trace->container_puts.items, key = {.order = step->order + 1};
    return (struct container_puts){all,
                                   count_before(&key, all, trace->container_puts.count, sizeof key, compare_orders)};
}

struct item_search container_puts_search(const struct trace_step *step, const struct items *taken, size_t item,
                                         struct item_match match, bool positioned) {
    const struct put_index *index = taken->value->trace->put_index;
    int64_t position = position_of(taken, item);
    if (positioned && position == UNKNOWN_POSITION) return (struct item_search){0};
    if (!positioned) position = position == UNKNOWN_POSITION ? ANY_POSITION : UNKNOWN_POSITION;
    uint64_t contents = match.contents ? hash_of_contents(taken, item) : 0;
    struct indexed_item key = {key_of(match, container_key(container_of(step)), contents, position)};
    size_t begin = count_before(&key, index->items, index->item_count, sizeof key, compare_items);
    key.order = step->order + 1;
    size_t end = count_before(&key, index->items, index->item_count, sizeof key, compare_items);
    return (struct item_search){index->items + begin, index->items + end, taken};
}

bool container_puts_next(struct item_search *search, struct items *put, size_t *from) {
    while (search->end != search->first) {
        const struct indexed_item *item = --search->end;
        *put = items_of(item->put->step, item->put->step->inputs[item->put->input]);
        *from = item->from;
        if (put->size == search->taken->size && put->value->tensor->dtype == search->taken->value->tensor->dtype)
            return true;
    }
    return false;
}
