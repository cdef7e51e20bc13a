// The cache. A pass either fills the cursor's shelf, or with `taken` set reads what an earlier pass has completed. One
// that is meant for a file is kept in memory all the same, and starts out complete if TensorFlow has left it there.
#include "runtime/kernels/data/cursor.h"

#include "runtime/checkpoint/checkpoint.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/kernels/checkpoints/checkpoints.h"

#include <stdio.h>
#include <unistd.h>

static gdbg_status *cache_set_up(struct dataset *dataset) {
    dataset->cardinality = input_cardinality(dataset);
    return dataset_string(dataset, "filename", &(struct bytes){0});
}

static gdbg_status *complete_cache(struct pull *pull, struct cursor *cursor) {
    pull_recall(pull, cursor);
    if (cursor->memory.is_cached) return NULL;
    cursor->memory = (struct dataset_memory){
        .is_cached = true, .cache = shelf_share(cursor->at.held), .cached_bytes = cursor->at.held_bytes};
    cursor->at.held_bytes = 0;
    return pull_remember(pull, cursor);
}

static gdbg_status *keep_element(struct pull *pull, struct cursor *cursor, uint64_t index,
                                 struct data_element *element) {
    pull_count_bytes(pull, cursor, data_element_weight(element));
    return shelf_put(&cursor->at.held, index, element);
}

// The file is a checkpoint, whose keys are the numbers of the element and of the component, padded with spaces.
static gdbg_status *read_element(struct checkpoint *file, const struct dataset *dataset, size_t index,
                                 struct data_element **out) {
    const struct attr *dtypes = attr_list(dataset->node, "output_types", ATTR_TYPE);
    AUTO(data_element) element = NULL;
    TRY(data_element_new(dtypes->count, lineage_new(LINEAGE_RECORD, dataset->node, (int64_t)index + 1, 0), &element));
    element->lineage->file = tensor_retain(dataset_values(dataset, "filename").items[0]);
    element->lineage->unit = "cached element";
    for (int i = 0; i < dtypes->count; i++) {
        SCOPED(text) key = {0};
        text_printf(&key, "%7zu_%*d", index, snprintf(NULL, 0, "%d", dtypes->count - 1), i);
        TRY(text_status(&key));
        struct checkpoint_request request = {text_bytes(&key), .dtype = (enum dtype)dtypes->ints[i]};
        TRY(checkpoint_read(file, &request, &element->components[i]));
        TRY(tensor_seal(element->components[i]));
    }
    *out = STEAL(element);
    return NULL;
}

static gdbg_status *read_file(struct pull *pull, struct cursor *cursor, struct bytes name) {
    AUTO_FREE char *prefix = NULL;
    TRY(pull_must_be_real(pull));
    TRY(path_from_bytes(name, &prefix));
    TRY(checkpoint_log_parts(pull->call, prefix));
    const char *index = checkpoint_index_path(pull->call->scratch, prefix);
    TRY(ALLOCATED(index));
    if (access(index, F_OK) != 0) return NULL;
    AUTO(checkpoint) file = NULL;
    AUTO_FREE checkpoint_key_list keys = {0};
    TRY(checkpoint_open(prefix, &file));
    TRY(checkpoint_list_keys(file, &keys));
    size_t width = (size_t)attr_list(cursor->dataset->node, "output_types", ATTR_TYPE)->count;
    for (size_t i = 0; i < CEIL_DIV(keys.count, width); i++) {
        AUTO(data_element) element = NULL;
        TRY(read_element(file, cursor->dataset, i, &element));
        TRY(keep_element(pull, cursor, i, element));
    }
    return complete_cache(pull, cursor);
}

static gdbg_status *cache_begin(struct pull *pull, struct cursor *cursor) {
    struct bytes name = {0};
    TRY(dataset_string(cursor->dataset, "filename", &name));
    pull_recall(pull, cursor);
    if (name.size && !cursor->memory.is_cached) TRY(stage_error(cursor, read_file(pull, cursor, name)));
    cursor->at.taken = cursor->memory.is_cached;
    return cursor->at.taken ? NULL : pull_begin_input(pull, cursor, 0);
}

static gdbg_status *cache_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    uint64_t index = (uint64_t)cursor->at.given;
    if (cursor->at.taken) {
        *out = data_element_retain(shelf_at(&cursor->memory.cache, index));
        return NULL;
    }
    AUTO(data_element) element = NULL;
    TRY(pull_input(pull, cursor, 0, &element));
    if (element) TRY(keep_element(pull, cursor, index, element));
    if (!element || cursor->at.given + 1 == cursor->dataset->cardinality) TRY(complete_cache(pull, cursor));
    *out = STEAL(element);
    return NULL;
}

static void cache_describe(const struct cursor *cursor, struct text *out) {
    text_add(out, cursor->memory.is_cached ? "complete" : "being filled");
}

static const struct data_stage cache_stage = {"cache", cache_set_up, cache_next, cache_begin, cache_describe};

const struct kernel_def data_cache_kernels[] = {
    {DATASET_ROW("CacheDataset", &cache_stage)},
    {DATASET_ROW("CacheDatasetV2", &cache_stage)},
    {0},
};
