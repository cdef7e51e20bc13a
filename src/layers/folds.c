#include "src/layers/folds.h"

#include "base/murmur.h"
#include "base/number.h"
#include "runtime/graph/gradients.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DEEPEST = 24 };

// A fold, and the path that it stands for.
struct fold_spot {
    size_t item;
    struct bytes path;
};

struct fold_builder {
    struct folds *folds;
    const struct layer_map *map;
    const struct dump *dump;
    bool has_stages, sees_into_calls;
    bool *is_fetched;      // by node id, in any slot
    struct strmap indices; // from a parent and a label to an item's index
    struct text key;

    // Of the last tensor.
    const struct dump_frame *frame;
    enum stage stage;
    struct fold_spot in_frame, in_layer;
};

static void fold_builder_free(struct fold_builder *builder) {
    free(builder->is_fetched);
    strmap_free(&builder->indices);
    text_free(&builder->key);
}

enum stage entry_stage(const struct layer_map *map, const struct dump_entry *entry) {
    enum stage stage = layer_place(map, entry->tensor.node)->stage;
    for (const struct dump_frame *frame = entry->frame; frame; frame = frame->parent) {
        // An Enter is one of many, and may well bring a forward value into a loop of gradients.
        if (node_flow(frame->node) != FLOW_ENTER && layer_place(map, frame->node)->stage != STAGE_FORWARD)
            stage = layer_place(map, frame->node)->stage;
    }
    return stage;
}

double stats_magnitude(const struct tensor_stats *stats) {
    if (!stats_are_finite(stats)) return INFINITY;
    return stats_finite_count(stats) ? fmax(fabs(stats->min), fabs(stats->max)) : -1;
}

// Placing

static gdbg_status *add_item(struct folds *folds, struct fold_item item) {
    item.depth = folds->items.items[item.parent].depth + 1;
    TRY(VEC_PUSH(&folds->items, item));
    struct fold_item *items = folds->items.items, *parent = &items[item.parent];
    size_t index = folds->items.count - 1;
    *(parent->first_child ? &items[parent->fold->last_child].next : &parent->first_child) = index;
    parent->fold->last_child = index;
    parent->fold->child_count++;
    return NULL;
}

// Moves `*at` into its fold that is like `wanted`, adding that if it is new.
static gdbg_status *enter_fold(struct fold_builder *builder, struct tensor_fold wanted, const struct dump_entry *entry,
                               size_t *at) {
    struct folds *folds = builder->folds;
    if (folds->items.items[*at].depth >= DEEPEST) return NULL;
    text_truncate(&builder->key, 0);
    text_append(&builder->key, (size_t[]){*at, wanted.kind}, 2 * sizeof(size_t));
    text_append(&builder->key, wanted.label.data, wanted.label.size);
    TRY(text_status(&builder->key));
    size_t *index = strmap_get(&builder->indices, text_bytes(&builder->key));
    if (!index) {
        char *key = arena_string(&folds->arena, text_bytes(&builder->key));
        TRY(ALLOCATED(key));
        wanted.label.data = key + builder->key.size - wanted.label.size;
        wanted.key = murmur_add(folds->items.items[*at].fold->key + wanted.kind, murmur_hash(wanted.label));
        wanted.sum = (struct dump_entry){.dtype = DT_FLOAT64, .stats = {.min = NAN, .max = NAN}};
        struct tensor_fold *fold = arena_copy(&folds->arena, &wanted, 1, sizeof wanted);
        index = arena_copy(&folds->arena, &folds->items.count, 1, sizeof *index);
        TRY(ALLOCATED(fold && index));
        TRY(add_item(folds, (struct fold_item){*at, .entry = entry, .fold = fold}));
        TRY(strmap_put(&builder->indices, (struct bytes){key, builder->key.size}, index));
    }
    *at = *index;
    return NULL;
}

// The names in a loop or a branch repeat the end of its own.
static struct bytes path_within(const struct layer_map *map, struct bytes outer, struct bytes path) {
    for (; outer.size; layer_path_take(map, &outer)) {
        if (!bytes_start_with(path, outer)) continue;
        if (path.size == outer.size) return (struct bytes){0};
        if (path.data[outer.size] == (map->has_modules ? '.' : '/'))
            return (struct bytes){path.data + outer.size + 1, path.size - outer.size - 1};
    }
    return path;
}

static gdbg_status *enter_layers(struct fold_builder *builder, struct bytes path, const struct dump_entry *entry,
                                 struct fold_spot *spot) {
    if (!builder->folds->folding.layers || !path.size) return NULL;
    for (struct bytes rest = path_within(builder->map, spot->path, path); rest.size;) {
        struct tensor_fold fold = {FOLD_LAYER, .label = layer_path_take(builder->map, &rest)};
        TRY(enter_fold(builder, fold, entry, &spot->item));
    }
    spot->path = path;
    return NULL;
}

// What the nodes of a call or a loop take for their scope.
static struct bytes name_of_frame(const struct node *node) {
    struct bytes name = attr_string(node, "frame_name");
    if (!name.size) return bytes_of(gradient_inner_name(node->name));
    name = bytes_of(gradient_inner_name(name.data));
    struct bytes scope = layer_path_of_name(name);
    return strcmp(name.data + scope.size, "/while_context") == 0 ? scope : name;
}

static gdbg_status *enter_frame(struct fold_builder *builder, const struct dump_frame *frame,
                                const struct dump_entry *entry, struct fold_spot *spot) {
    struct folding folding = builder->folds->folding;
    const struct node_place *place = layer_place(builder->map, frame->node);
    struct bytes name = name_of_frame(frame->node), scope = layer_path_of_name(name), label = name;
    TRY(enter_layers(builder, builder->map->has_modules ? place->path : scope, entry, spot));
    if (place->is_wrapper) return NULL;
    if (folding.layers && scope.size) label = (struct bytes){name.data + scope.size + 1, name.size - scope.size - 1};
    if (!builder->map->has_modules) spot->path = name;
    if (frame->iteration < 0)
        return enter_fold(builder, (struct tensor_fold){FOLD_CALL, !folding.layers, label, frame->node}, entry,
                          &spot->item);
    TRY(enter_fold(builder, (struct tensor_fold){FOLD_LOOP, folding.open, label, frame->node}, entry, &spot->item));
    if (!folding.passes) return NULL;
    char pass[sizeof "iteration " + NUMBER_SIZE];
    snprintf(pass, sizeof pass, "iteration %" PRId64, frame->iteration);
    return enter_fold(builder, (struct tensor_fold){FOLD_PASS, .label = bytes_of(pass)}, entry, &spot->item);
}

static gdbg_status *enter_frames(struct fold_builder *builder, const struct dump_entry *entry) {
    const struct dump_frame *outermost[DEEPEST];
    size_t depth = 0;
    for (const struct dump_frame *frame = entry->frame; frame; frame = frame->parent)
        outermost[depth++ % DEEPEST] = frame;
    struct fold_spot spot = {FOLDS_ROOT};
    if (builder->has_stages) {
        struct tensor_fold fold = {FOLD_STAGE, builder->stage == STAGE_FORWARD, bytes_of(stage_names[builder->stage])};
        TRY(enter_fold(builder, fold, entry, &spot.item));
    }
    for (size_t i = 0; i < MIN(depth, DEEPEST); i++)
        TRY(enter_frame(builder, outermost[(depth - 1 - i) % DEEPEST], entry, &spot));
    builder->frame = entry->frame;
    builder->in_frame = spot;
    builder->in_layer = (struct fold_spot){spot.item};
    return NULL;
}

// The fold that an entry belongs in. Handles and weights that are fed come all at once, so in their layers they
// would put those out of order.
static gdbg_status *find_fold(struct fold_builder *builder, const struct dump_entry *entry, struct fold_spot *out) {
    enum stage stage = builder->has_stages ? entry_stage(builder->map, entry) : STAGE_FORWARD;
    if (entry->frame != builder->frame || stage != builder->stage) {
        builder->stage = stage;
        TRY(enter_frames(builder, entry));
    }
    *out = (struct fold_spot){builder->in_frame.item};
    if (!builder->folds->folding.layers) return NULL;
    if (entry->dtype == DT_RESOURCE || layer_place(builder->map, entry->tensor.node)->is_weight) {
        struct tensor_fold fold = {FOLD_STORED, .label = bytes_of(entry->dtype == DT_RESOURCE ? "handles" : "weights")};
        return enter_fold(builder, fold, entry, &out->item);
    }
    struct bytes path = layer_place(builder->map, entry->tensor.node)->path;
    if (!bytes_equal(path, builder->in_layer.path)) {
        builder->in_layer = builder->in_frame;
        TRY(enter_layers(builder, path, entry, &builder->in_layer));
        builder->in_layer.path = path;
    }
    *out = builder->in_layer;
    return NULL;
}

static size_t name_start_of(const struct layer_map *map, struct edge tensor, struct bytes path) {
    struct bytes name = bytes_of(edge_name(tensor).stem);
    if (!path.size) return 0;
    const char *found = memmem(name.data, name.size, path.data, path.size);
    const char *end = found && (found == name.data || found[-1] == '/') ? found + path.size : NULL;
    if (end && (*end == '/' || *end == '.') && end[1]) return (size_t)(end + 1 - name.data);
    bool says_its_layer = end ? !*end : map->has_modules && tensor.node->scope && *name.data == '/';
    size_t scope = layer_path_of_name(name).size;
    return says_its_layer && scope ? scope + 1 : 0;
}

// Counting

static bool is_plumbing(const struct fold_builder *builder, const struct dump_entry *entry) {
    const struct node *node = entry->tensor.node;
    return entry->dtype == DT_RESOURCE || layer_place(builder->map, node)->is_plumbing ||
           (node_flow(node) >= FLOW_CALL && builder->sees_into_calls);
}

static void count_values(struct tensor_fold *fold, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    fold->tensor_count++;
    fold->bad_count += !stats_are_finite(stats);
    if (entry->detail != DETAIL_ALL) fold->sum.detail = DETAIL_NONE;
    if (!dtype_is_float(entry->dtype) && stats_are_finite(stats)) return;
    if (!fold->worst || stats_magnitude(stats) > stats_magnitude(&fold->worst->stats)) fold->worst = entry;
    stats_add_counts(&fold->sum.stats, stats);
    if (!stats_finite_count(stats)) return;
    fold->sum.stats.min = fmin(fold->sum.stats.min, stats->min);
    fold->sum.stats.max = fmax(fold->sum.stats.max, stats->max);
}

static void count_work(struct tensor_fold *fold, const struct dump_entry *entry) {
    const struct node *node = entry->tensor.node;
    bool is_product = NODE_COMPUTES(node, MATH_MATMUL, MATH_EINSUM, MATH_CONVOLUTION, MATH_DEPTHWISE_CONVOLUTION);
    if (!fold->chief || (is_product && !fold->product_count)) fold->chief = node;
    fold->op_count++;
    fold->product_count += is_product;
}

static void count_in(const struct fold_builder *builder, size_t at, const struct dump_entry *entry) {
    const struct node *node = entry->tensor.node;
    bool is_work = !is_plumbing(builder, entry) && entry->tensor.slot == 0;
    bool may_be_output = builder->stage != STAGE_OPTIMIZER && is_work && !node_updates_variable(node);
    size_t parts_left = layer_place(builder->map, node)->parts_left;
    for (;; at = builder->folds->items.items[at].parent) {
        struct tensor_fold *fold = builder->folds->items.items[at].fold;
        count_values(fold, entry);
        if (is_work) count_work(fold, entry);
        if (may_be_output && fold->kind != FOLD_STAGE && (parts_left || !fold->output_leaves)) {
            fold->output = entry;
            fold->output_leaves = parts_left;
        }
        parts_left -= parts_left > 0;
        if (at == FOLDS_ROOT) return;
    }
}

// The tree

static bool is_hidden(const struct fold_builder *builder, const struct dump_entry *entry) {
    const struct node *node = entry->tensor.node;
    return !builder->folds->folding.plumbing && is_plumbing(builder, entry) &&
           (!entry->fed || layer_place(builder->map, node)->is_weight) && stats_are_finite(&entry->stats) &&
           entry->value != DUMP_UNINITIALISED && entry->value != DUMP_DAMAGED &&
           !(builder->is_fetched[node->id] && edge_list_has(&builder->dump->fetches, entry->tensor));
}

static gdbg_status *add_tensor(struct fold_builder *builder, const struct dump_entry *entry) {
    if (is_hidden(builder, entry)) {
        builder->folds->hidden_count++;
        return NULL;
    }
    struct fold_spot spot = {0};
    TRY(find_fold(builder, entry, &spot));
    size_t start = name_start_of(builder->map, entry->tensor, spot.path);
    TRY(add_item(builder->folds, (struct fold_item){spot.item, .entry = entry, .name_start = start}));
    count_in(builder, spot.item, entry);
    return NULL;
}

// A fold that holds most of the model is the model, or its trunk, and no layer.
static void open_trunks(struct folds *folds) {
    enum { FEWEST_LAYERS = 2 };
    const struct fold_item *items = folds->items.items;
    for (size_t at = 1; at < folds->items.count; at++) {
        struct tensor_fold *fold = items[at].fold;
        if (!fold || (fold->kind != FOLD_LAYER && fold->kind != FOLD_CALL)) continue;
        size_t stage = items[at].parent, layers = 0;
        while (items[stage].fold->kind != FOLD_STAGE) stage = items[stage].parent;
        if (2 * fold->op_count <= items[stage].fold->op_count) continue;
        for (size_t child = items[at].first_child; child; child = items[child].next) layers += !!items[child].fold;
        fold->open = layers >= FEWEST_LAYERS || layers == fold->child_count || fold->kind == FOLD_CALL ||
                     items[stage].fold->op_count - fold->op_count < FEWEST_LAYERS;
    }
}

// An optimizer's rates and counters may well run before the first gradient does.
static void order_stages(struct folds *folds) {
    struct fold_item *items = folds->items.items, *root = &items[FOLDS_ROOT];
    size_t stages[STAGE_COUNT] = {0}, *link = &root->first_child;
    for (size_t at = root->first_child; at; at = items[at].next) {
        for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
            if (bytes_is(items[at].fold->label, stage_names[stage])) stages[stage] = at;
        }
    }
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (!stages[stage]) continue;
        *link = root->fold->last_child = stages[stage];
        link = &items[stages[stage]].next;
    }
    *link = FOLDS_ROOT;
}

// A first layer passes no gradient on, and whichever of its weights' comes last does not stand for it.
static void drop_last_gradients(struct folds *folds, const struct layer_map *map) {
    for (size_t at = 1; at < folds->items.count; at++) {
        struct tensor_fold *fold = folds->items.items[at].fold;
        if (!fold || fold->kind != FOLD_LAYER || !fold->output || fold->output_leaves) continue;
        if (fold->op_count > 1 && entry_stage(map, fold->output) == STAGE_GRADIENTS) fold->output = NULL;
    }
}

static gdbg_status *survey(struct fold_builder *builder) {
    const struct dump *dump = builder->dump;
    TRY(NEW(builder->is_fetched, dump->model->nodes.count));
    for (size_t i = 0; i < dump->fetches.count; i++) builder->is_fetched[dump->fetches.items[i].node->id] = true;
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        builder->sees_into_calls |= entry->tensor.node->graph->name != NULL;
        if (builder->folds->folding.layers && !builder->has_stages)
            builder->has_stages = entry_stage(builder->map, entry) != STAGE_FORWARD;
    }
    return NULL;
}

gdbg_status *folds_build(struct folds *folds, struct folding folding, const struct layer_map *map,
                         const struct dump *dump, const size_t *entries, size_t count) {
    folds->folding = folding;
    folds->items.count = folds->hidden_count = 0;
    arena_reset(&folds->arena);
    struct tensor_fold *root = NULL;
    TRY(ARENA_NEW(&folds->arena, root, 1));
    *root = (struct tensor_fold){FOLD_STAGE, true};
    TRY(VEC_PUSH(&folds->items, (struct fold_item){.fold = root}));
    SCOPED(fold_builder) builder = {folds, map, dump, .stage = STAGE_COUNT};
    TRY(survey(&builder));
    for (size_t i = 0; i < count; i++) TRY(add_tensor(&builder, &dump->entries.items[entries ? entries[i] : i]));
    if (folding.layers) open_trunks(folds);
    if (builder.has_stages) {
        order_stages(folds);
        drop_last_gradients(folds, map);
    }
    for (size_t at = folds->items.count - 1; folding.is_midway && at; at = folds->items.items[at].parent) {
        struct tensor_fold *fold = folds->items.items[at].fold;
        if (fold && !fold->output_leaves) fold->output = NULL;
    }
    return NULL;
}

void folds_free(struct folds *folds) {
    free(folds->items.items);
    arena_free(&folds->arena);
}

size_t folds_next(const struct folds *folds, size_t index, bool descend) {
    const struct fold_item *items = folds->items.items;
    if (descend && items[index].first_child) return items[index].first_child;
    while (index != FOLDS_ROOT && !items[index].next) index = items[index].parent;
    return items[index].next;
}
