#include "src/views/folds.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { DEEPEST = 24 };

struct fold_builder {
    struct folds *folds;
    struct strmap indices; // from a parent and a label to an item's index
    struct text key;
    const struct dump_frame *frame; // of the last tensor
    size_t frame_item;
    const char **modules; // by node id; NULL unless tensors are folded by them
};

static void fold_builder_free(struct fold_builder *builder) {
    strmap_free(&builder->indices);
    text_free(&builder->key);
    free(builder->modules);
}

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
        wanted.sum = (struct dump_entry){.dtype = DT_FLOAT64, .stats = {.min = NAN, .max = NAN}};
        struct tensor_fold *fold = arena_copy(&folds->arena, &wanted, 1, sizeof wanted);
        index = arena_copy(&folds->arena, &folds->items.count, 1, sizeof *index);
        TRY(ALLOCATED(fold && index));
        TRY(add_item(folds, (struct fold_item){*at, .entry = entry, .fold = fold}));
        TRY(strmap_put(&builder->indices, (struct bytes){key, builder->key.size}, index));
        columns_suit(&folds->columns, FOLDS_INDENT * folds->items.items[*index].depth + wanted.label.size,
                     (struct cells){wanted.op, .note = "1000 iterations"});
    }
    *at = *index;
    return NULL;
}

static gdbg_status *enter_frame(struct fold_builder *builder, const struct dump_frame *frame,
                                const struct dump_entry *entry, size_t *at) {
    struct tensor_fold fold = {FOLD_CALL, true, bytes_of(frame->node->name), frame->node->op->name};
    if (frame->iteration < 0) return enter_fold(builder, fold, entry, at);
    struct bytes frame_name = attr_string(frame->node, "frame_name");
    fold = (struct tensor_fold){FOLD_LOOP, builder->folds->folding.open, frame_name.size ? frame_name : fold.label,
                                "loop"};
    TRY(enter_fold(builder, fold, entry, at));
    if (!builder->folds->folding.passes) return NULL;
    char label[sizeof "iteration " + NUMBER_SIZE];
    snprintf(label, sizeof label, "iteration %" PRId64, frame->iteration);
    return enter_fold(builder, (struct tensor_fold){FOLD_PASS, false, bytes_of(label), ""}, entry, at);
}

static gdbg_status *enter_frames(struct fold_builder *builder, const struct dump_entry *entry) {
    const struct dump_frame *outermost[DEEPEST];
    size_t depth = 0;
    for (const struct dump_frame *frame = entry->frame; frame; frame = frame->parent)
        outermost[depth++ % DEEPEST] = frame;
    builder->frame = entry->frame;
    builder->frame_item = FOLDS_ROOT;
    for (size_t i = 0; i < MIN(depth, DEEPEST); i++)
        TRY(enter_frame(builder, outermost[(depth - 1 - i) % DEEPEST], entry, &builder->frame_item));
    return NULL;
}

static void count_in(struct tensor_fold *fold, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    struct tensor_stats *sum = &fold->sum.stats;
    fold->tensor_count++;
    fold->bad_count += !stats_are_finite(stats);
    if (entry->detail != DETAIL_ALL) fold->sum.detail = DETAIL_NONE;
    sum->nan += stats->nan;
    sum->neg_inf += stats->neg_inf;
    sum->negative += stats->negative;
    sum->zero += stats->zero;
    sum->positive += stats->positive;
    sum->pos_inf += stats->pos_inf;
    if (!stats_finite_count(stats)) return;
    sum->min = fmin(sum->min, stats->min);
    sum->max = fmax(sum->max, stats->max);
}

// A constant goes with the first node that reads it.
static gdbg_status *find_modules(struct fold_builder *builder, const struct model *model) {
    TRY(NEW(builder->modules, model->nodes.count));
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (!node->scope) continue;
        builder->modules[id] = node->scope;
        for (int i = 0; i < node->input_count; i++) {
            const struct node *source = node->inputs[i].node;
            if (node_flow(source) == FLOW_CONSTANT && !builder->modules[source->id])
                builder->modules[source->id] = node->scope;
        }
    }
    return NULL;
}

// `*start` is where the part of the tensor's name begins that its folds do not show.
static gdbg_status *enter_modules(struct fold_builder *builder, const struct dump_entry *entry, size_t *at,
                                  size_t *start) {
    const char *name = edge_name(entry->tensor).stem, *module = builder->modules[entry->tensor.node->id];
    for (const char *rest = module; rest && *rest;) {
        struct bytes part = {rest, module_part_length(rest)};
        TRY(enter_fold(builder, (struct tensor_fold){FOLD_MODULE, builder->folds->folding.open, part, ""}, entry, at));
        rest += part.size + (rest[part.size] != '\0');
    }
    const char *slash = strrchr(name, '/');
    if (entry->tensor.node->scope && *name == '/' && slash[1]) *start = (size_t)(slash + 1 - name);
    return NULL;
}

static gdbg_status *enter_scopes(struct fold_builder *builder, const struct dump_entry *entry, size_t *at,
                                 size_t *start) {
    struct folds *folds = builder->folds;
    const char *name = edge_name(entry->tensor).stem, *slash = NULL;
    while (folds->items.items[*at].depth < DEEPEST && name[*start] && (slash = strchr(name + *start + 1, '/')) &&
           slash[1]) {
        struct bytes scope = {name + *start, (size_t)(slash - name) + 1 - *start};
        TRY(enter_fold(builder, (struct tensor_fold){FOLD_SCOPE, folds->folding.open, scope, ""}, entry, at));
        *start += scope.size;
    }
    return NULL;
}

static gdbg_status *add_tensor(struct fold_builder *builder, const struct dump_entry *entry) {
    struct folds *folds = builder->folds;
    if (entry->frame != builder->frame) TRY(enter_frames(builder, entry));
    size_t at = builder->frame_item, start = 0;
    if (folds->folding.scopes) TRY((builder->modules ? enter_modules : enter_scopes)(builder, entry, &at, &start));
    TRY(add_item(folds, (struct fold_item){at, .entry = entry, .name_start = start}));
    size_t width = FOLDS_INDENT * folds->items.items[at].depth + edge_name_size(entry->tensor) - start +
                   strlen(entry->frame && !folds->folding.passes ? " #10000" : "");
    columns_suit(&folds->columns, width, (struct cells){entry->tensor.node->op->name, entry});
    for (; at != FOLDS_ROOT; at = folds->items.items[at].parent) count_in(folds->items.items[at].fold, entry);
    count_in(folds->items.items[FOLDS_ROOT].fold, entry);
    return NULL;
}

gdbg_status *folds_build(struct folds *folds, struct folding folding, const struct dump *dump, const size_t *entries,
                         size_t count) {
    folds->folding = folding;
    folds->items.count = 0;
    folds->columns = (struct columns){.time = true};
    arena_reset(&folds->arena);
    struct tensor_fold *root = NULL;
    TRY(ARENA_NEW(&folds->arena, root, 1));
    TRY(VEC_PUSH(&folds->items, (struct fold_item){.fold = root}));
    SCOPED(fold_builder) builder = {folds};
    if (folding.scopes && model_has_modules(dump->model)) TRY(find_modules(&builder, dump->model));
    for (size_t i = 0; i < count; i++) TRY(add_tensor(&builder, &dump->entries.items[entries[i]]));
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

size_t folds_visible_holder(const struct folds *folds, size_t index) {
    const struct fold_item *items = folds->items.items;
    for (size_t at = items[index].parent; at != FOLDS_ROOT; at = items[at].parent) {
        if (!items[at].fold->open) index = at;
    }
    return index;
}

void folds_draw_item(const struct folds *folds, size_t index, uint64_t start, size_t width, struct row *row) {
    const struct fold_item *item = &folds->items.items[index];
    const struct dump_entry *entry = item->entry;
    const struct tensor_fold *fold = item->fold;
    struct cells cells = {entry->tensor.node->op->name, entry, .time = entry->time - MIN(start, entry->time)};
    SCOPED(row) name = {0};
    char note[2 * NUMBER_SIZE];
    row_add(&name, STYLE_QUIET, "%*s%s", (int)(FOLDS_INDENT * (item->depth - 1)), "",
            !fold        ? ""
            : fold->open ? "▾ "
                         : "▸ ");
    if (fold) {
        bool in_passes = fold->kind == FOLD_LOOP && folds->folding.passes;
        size_t count = in_passes ? fold->child_count : fold->tensor_count;
        snprintf(note, sizeof note, "%zu %s%s", count, in_passes ? "iteration" : "tensor", PLURAL(count));
        row_add(&name, fold->bad_count ? STYLE_BAD : STYLE_HEADING, "%.*s", BYTES_ARGS(fold->label));
        cells = (struct cells){fold->op, &fold->sum, note, fold->bad_count, cells.time};
    } else {
        row_add(&name, stats_are_finite(&entry->stats) ? STYLE_NAME : STYLE_BAD, "%s%s",
                edge_name(entry->tensor).stem + item->name_start, edge_name(entry->tensor).suffix);
        int64_t iteration = dump_entry_iteration(entry);
        if (iteration >= 0 && !folds->folding.passes) row_add(&name, STYLE_QUIET, " #%" PRId64, iteration);
    }
    struct columns columns = columns_fit(folds->columns, width);
    columns_draw(&columns, &name, 1, cells, row);
}
