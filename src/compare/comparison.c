#include "src/compare/comparison.h"

#include "base/interrupt.h"
#include "dumps/read/reader.h"
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "src/job/find.h"
#include "src/watch/visible.h"

#include <ctype.h>

// The executions of one name on side A.
struct track {
    struct pair_link {
        size_t pair;
        struct pair_link *next;
    } * last, *due[STAGE_ISOLATE + 1];
    size_t first_pair, counts[2];
    bool differs;
};

// One execution, with a value or an entry.
struct seen_tensor {
    struct edge tensor;
    int64_t iteration;
    bool fed;
    gdbg_tensor *value;
    const struct dump *dump;
    const struct dump_entry *entry;
};

void comparison_free(struct comparison *comparison) {
    for (size_t i = 0; i < comparison->pairs.count; i++) tensor_release(comparison->pairs.items[i].value);
    free(comparison->pairs.items);
    free(comparison->only_in_b.items);
    free(comparison->fetches.items);
    text_free(&comparison->shortfall.reasons);
    strmap_free(&comparison->tracks);
    text_free(&comparison->key);
    arena_free(&comparison->arena);
    *comparison = (struct comparison){0};
}

const struct pair *comparison_first(const struct comparison *comparison) {
    for (size_t i = 0; i < comparison->pairs.count; i++) {
        if (pair_differs(comparison, &comparison->pairs.items[i])) return &comparison->pairs.items[i];
    }
    return NULL;
}

// Pairing

// TensorFlow puts a function's name between a prefix, which Debugger V2 leaves out, and a serial number that changes
// from one export to the next.
static struct bytes lasting_name(const char *name) {
    static const char prefix[] = "__inference_";
    if (bytes_start_with(bytes_of(name), bytes_of(prefix))) name += strlen(prefix);
    size_t length = strlen(name), end = length;
    while (end && isdigit((unsigned char)name[end - 1])) end--;
    return (struct bytes){name, end && end < length && name[end - 1] == '_' ? end - 1 : length};
}

static gdbg_status *find_track(struct comparison *comparison, struct edge tensor, struct track **out) {
    struct text *key = &comparison->key;
    const char *function = tensor.node->graph->name;
    text_truncate(key, 0);
    if (function) text_printf(key, "%.*s ", BYTES_ARGS(lasting_name(function)));
    text_add_edge_name(key, tensor);
    TRY(text_status(key));
    *out = strmap_get(&comparison->tracks, text_bytes(key));
    return NULL;
}

gdbg_status *comparison_find(struct comparison *comparison, struct edge tensor, struct paired_executions *out) {
    struct track *track = NULL;
    TRY(find_track(comparison, tensor, &track));
    *out = (struct paired_executions){0};
    if (track)
        *out = (struct paired_executions){&comparison->pairs.items[track->first_pair],
                                          {track->counts[SIDE_A], track->counts[SIDE_B]}};
    return NULL;
}

// Scratch space for a gradient, whose contents are each implementation's own affair.
static bool is_reserve_space(struct edge tensor) {
    const struct op_def *op = tensor.node->op;
    return tensor.slot < op->output_count && op->output_count == tensor.node->output_count &&
           bytes_start_with(bytes_of(op->outputs[tensor.slot].name), bytes_of("reserve_space"));
}

static gdbg_status *hold(struct comparison *comparison, const struct seen_tensor *seen) {
    struct track *track = NULL;
    TRY(find_track(comparison, seen->tensor, &track));
    struct pair_link *link = NULL;
    TRY(ARENA_NEW(&comparison->arena, link, 1));
    link->pair = comparison->pairs.count;
    if (track) {
        track->last = track->last->next = link;
    } else {
        TRY(ARENA_NEW(&comparison->arena, track, 1));
        *track = (struct track){link, {[STAGE_B] = link, [STAGE_ISOLATE] = link}, link->pair};
        const char *key = arena_string(&comparison->arena, text_bytes(&comparison->key));
        TRY(ALLOCATED(key));
        TRY(strmap_put(&comparison->tracks, bytes_of(key), track));
    }
    TRY(VEC_PUSH(
        &comparison->pairs,
        (struct pair){{seen->tensor}, seen->iteration, seen->fed, .value = seen->value, .entry = seen->entry}));
    tensor_retain(seen->value);
    track->counts[SIDE_A]++;
    return NULL;
}

// The pair that this stage has come to on a track, or NULL.
static struct pair *take_pair(const struct comparison *comparison, struct track *track, enum stage stage) {
    struct pair_link *link = track ? track->due[stage] : NULL;
    if (!link) return NULL;
    track->due[stage] = link->next;
    return &comparison->pairs.items[link->pair];
}

// Comparing

// NULL if there is only a summary.
static gdbg_status *read_value(const struct seen_tensor *seen, gdbg_tensor **out) {
    if (seen->entry && seen->entry->value == DUMP_STORED) return dump_read_tensor(seen->dump, seen->entry, out);
    *out = tensor_retain(seen->value);
    return NULL;
}

static struct dump_entry summary_of(const struct seen_tensor *seen) {
    if (seen->entry) return *seen->entry;
    const gdbg_tensor *value = seen->value;
    struct dump_entry entry = {.dtype = value->dtype, .rank = value->shape.rank, .dims = value->shape.dims};
    tensor_measure(NULL, value, &entry.stats);
    return entry;
}

static struct shape shape_of(const struct seen_tensor *seen) {
    return seen->entry ? dump_entry_shape(seen->entry) : seen->value->shape;
}

static struct seen_tensor side_a(const struct comparison *comparison, const struct pair *pair) {
    return (struct seen_tensor){.value = pair->value, .dump = comparison->dump, .entry = pair->entry};
}

static gdbg_status *measure(const struct seen_tensor *a, const struct seen_tensor *b, struct difference *out) {
    AUTO(gdbg_tensor) x = NULL;
    AUTO(gdbg_tensor) y = NULL;
    TRY(read_value(a, &x));
    TRY(read_value(b, &y));
    if (x && y) return difference_of_values(x, y, out);
    struct dump_entry summaries[] = {summary_of(a), summary_of(b)};
    *out = difference_of_summaries(&summaries[0], &summaries[1]);
    return NULL;
}

static gdbg_status *measure_pair(struct comparison *comparison, struct pair *pair, const struct seen_tensor *b) {
    pair->tensors[SIDE_B] = b->tensor;
    pair->fed |= b->fed;
    struct seen_tensor a = side_a(comparison, pair);
    TRY(measure(&a, b, &pair->difference));
    bool misshapen = pair->difference.by == LIKENESS_SHAPES;
    if (!misshapen && !pair->difference.unequal) return NULL;
    struct shape shapes[] = {shape_of(&a), shape_of(b)};
    return ALLOCATED(pair->shapes = arena_copy(&comparison->arena, shapes, misshapen ? 2 : 1, sizeof *shapes));
}

static gdbg_status *compare(struct comparison *comparison, const struct seen_tensor *b) {
    struct track *track = NULL;
    TRY(find_track(comparison, b->tensor, &track));
    if (track) track->counts[SIDE_B]++;
    struct pair *pair = take_pair(comparison, track, STAGE_B);
    if (!pair) return VEC_PUSH(&comparison->only_in_b, b->tensor);
    TRY(measure_pair(comparison, pair, b));
    if (pair_differs(comparison, pair)) {
        pair->repeated = track->differs;
        track->differs = true;
    }
    return NULL;
}

gdbg_status *comparison_take_variable(struct comparison *comparison, const struct edge variables[2],
                                      gdbg_tensor *const values[2]) {
    struct pair pair = {{variables[SIDE_A]}, -1, .after_run = true, .role = ROLE_ADDS, .value = values[SIDE_A]};
    TRY(measure_pair(comparison, &pair, &(struct seen_tensor){variables[SIDE_B], .value = values[SIDE_B]}));
    pair.value = NULL;
    return pair_differs(comparison, &pair) ? VEC_PUSH(&comparison->pairs, pair) : NULL;
}

// Only real and complex numbers are replaced: B's own counters and sizes keep its loops and shapes sound.
static gdbg_status *isolate(struct comparison *comparison, const struct seen_tensor *b, gdbg_tensor **output) {
    struct track *track = NULL;
    TRY(find_track(comparison, b->tensor, &track));
    struct pair *pair = take_pair(comparison, track, STAGE_ISOLATE);
    if (!pair) return NULL;
    struct seen_tensor a = side_a(comparison, pair);
    AUTO(gdbg_tensor) value = NULL;
    TRY(read_value(&a, &value));
    if (!value) return NULL;
    struct difference difference = {0};
    TRY(difference_of_values(value, b->value, &difference));
    pair->isolated = true;
    pair->own = difference.relative;
    pair->replaced = difference.relative == 0;
    enum dtype dtype = (*output)->dtype;
    if (pair->replaced || difference.by != LIKENESS_ELEMENTS || !(dtype_is_float(dtype) || dtype_is_complex(dtype)))
        return NULL;
    gdbg_tensor *replacement = NULL;
    TRY(tensor_convert(value, dtype, &replacement));
    tensor_replace(output, replacement);
    pair->replaced = true;
    return NULL;
}

// Sources

// A resource variable counts as its value, as a reference variable does.
static gdbg_status *comparable_value(const struct event *event, int slot, gdbg_tensor **out) {
    if (event->outputs[slot]->dtype != DT_RESOURCE || !node_is_variable(event->node))
        return visible_value(event->run, event->outputs[slot], out);
    TRY(variable_value(event->driver->session, event->node, out));
    tensor_retain(*out);
    return NULL;
}

static gdbg_status *take_event(struct comparison *comparison, enum stage stage, const struct event *event) {
    for (int slot = 0; event->thread == MAIN_THREAD && slot < event->node->output_count; slot++) {
        AUTO(gdbg_tensor) value = NULL;
        if (event->outputs[slot]) TRY(comparable_value(event, slot, &value));
        struct seen_tensor seen = {{event->node, slot}, run_iteration(event->run), event->fed, value};
        if (!value || dtype_kind(value->dtype) == KIND_OPAQUE || is_reserve_space(seen.tensor)) continue;
        if (stage == STAGE_ISOLATE)
            TRY(isolate(comparison, &seen, &event->outputs[slot]));
        else
            TRY(stage == STAGE_A ? hold(comparison, &seen) : compare(comparison, &seen));
    }
    return NULL;
}

static gdbg_status *hear_a(void *context, const struct event *event) { return take_event(context, STAGE_A, event); }
static gdbg_status *hear_b(void *context, const struct event *event) { return take_event(context, STAGE_B, event); }
static gdbg_status *hear_b_again(void *context, const struct event *event) {
    return take_event(context, STAGE_ISOLATE, event);
}

struct listener comparison_listener(struct comparison *comparison, enum stage stage) {
    static gdbg_status *(*const hearers[])(void *, const struct event *) = {hear_a, hear_b, hear_b_again};
    return (struct listener){WATCH_AFTER, .after = hearers[stage], .context = comparison};
}

gdbg_status *comparison_take_dump(struct comparison *comparison, enum stage stage, const struct dump *dump) {
    if (stage == STAGE_A) comparison->dump = dump;
    for (size_t i = 0; i < dump->entries.count; i++) {
        TRY(interrupt_check());
        const struct dump_entry *entry = &dump->entries.items[i];
        if (entry->value == DUMP_UNINITIALISED || entry->value == DUMP_OPAQUE || is_reserve_space(entry->tensor))
            continue;
        struct seen_tensor seen = {entry->tensor, dump_entry_iteration(entry), entry->fed, NULL, dump, entry};
        TRY(stage == STAGE_A ? hold(comparison, &seen) : compare(comparison, &seen));
    }
    return NULL;
}
