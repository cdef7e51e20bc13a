#include "runtime/kernels/data/dataset.h"

#include "runtime/graph/model.h"
#include "runtime/graph/node_traits.h"
#include "runtime/kernels/random/philox.h"
#include "runtime/tensor/convert.h"

#include <assert.h>
#include <inttypes.h>

enum { DEEPEST_PIPELINE = 2000, LARGEST_PIPELINE = 100000 }; // in stages

static void dataset_destroy(struct object *object) {
    struct dataset *dataset = (struct dataset *)object;
    for (size_t i = 0; i < dataset->inputs.count; i++) dataset_release(dataset->inputs.items[i]);
    free(dataset->inputs.items);
    tensor_vector_free(&dataset->values);
    shelf_free(&dataset->elements);
    lineage_release(dataset->origin);
}

static void dataset_describe(const struct object *object, struct text *out) {
    const struct dataset *dataset = (const struct dataset *)object;
    text_add(out, dataset->stage->name);
    if (dataset->cardinality == CARDINALITY_INFINITE) text_add(out, ", endless");
    if (dataset->cardinality >= 0)
        text_printf(out, ", %" PRId64 " element%s", dataset->cardinality, dataset->cardinality == 1 ? "" : "s");
}

const struct object_type dataset_type = {"dataset", sizeof(struct dataset), .destroy = dataset_destroy,
                                         .describe = dataset_describe};

static gdbg_status *memory_copy_shared(struct object *to, const struct object *from) {
    memcpy(to + 1, from + 1, sizeof(struct stage_memory) - sizeof *from);
    object_retain(((struct stage_memory *)to)->latest.cache.root);
    return NULL;
}

static void memory_destroy(struct object *object) { shelf_free(&((struct stage_memory *)object)->latest.cache); }

static size_t memory_weigh_news(const struct object *object, const struct object *earlier) {
    const struct dataset_memory *now = &((const struct stage_memory *)object)->latest;
    return earlier && ((const struct stage_memory *)earlier)->latest.cache.root == now->cache.root ? 0
                                                                                                   : now->cached_bytes;
}

const struct object_type stage_memory_type = {"pipeline stage", sizeof(struct stage_memory), memory_copy_shared,
                                              memory_destroy, .weigh_news = memory_weigh_news};

gdbg_status *dataset_in(const gdbg_tensor *tensor, struct dataset **out) {
    bool is_one = tensor->dtype == DT_VARIANT && tensor->shape.rank == 0;
    struct object *object = is_one ? *(struct object **)tensor->data : NULL;
    if (object && object->type != &dataset_type) return INVALID("a dataset is needed, not a %s", object->type->name);
    if (!object)
        return INVALID("a dataset is needed, not %s %s", dtype_name(tensor->dtype), SHAPE_TEXT(&tensor->shape));
    *out = (struct dataset *)object;
    return NULL;
}

gdbg_status *dataset_to_tensor(struct dataset *dataset, gdbg_tensor **out) {
    return tensor_from(DT_VARIANT, SCALAR_SHAPE, &dataset, out);
}

struct data_lineage *dataset_lineage(const struct dataset *dataset, int64_t row) {
    struct data_lineage *lineage = lineage_new(LINEAGE_INPUT, dataset->node, row, 0);
    if (lineage) lineage->run = dataset->run;
    if (lineage) lineage->serial = dataset->serial;
    return lineage;
}

// Settings

struct tensor_span dataset_values(const struct dataset *dataset, const char *name) {
    const struct op_def *op = dataset->node->op;
    gdbg_tensor *const *first = dataset->values.items;
    for (const struct op_arg *arg = op->inputs; arg < op->inputs + op->input_count; arg++) {
        int count = (int)node_arg_size(dataset->node, arg);
        if (strcmp(arg->name, name) == 0) return (struct tensor_span){first, count};
        first += count;
    }
    return (struct tensor_span){0};
}

static gdbg_status *find_scalar(const struct dataset *dataset, const char *name, const gdbg_tensor **out) {
    struct tensor_span values = dataset_values(dataset, name);
    *out = values.count ? values.items[0] : NULL;
    if (!*out || (*out)->shape.rank == 0) return NULL;
    return INVALID("%s must be a scalar, but has shape %s", name, SHAPE_TEXT(&(*out)->shape));
}

gdbg_status *dataset_int(const struct dataset *dataset, const char *name, int64_t least, int64_t *out) {
    const gdbg_tensor *value = NULL;
    TRY(find_scalar(dataset, name, &value));
    if (!value) return NULL;
    *out = tensor_int_at(value, 0);
    return *out < least ? INVALID("%s is %" PRId64 ", but must be %" PRId64 " or more", name, *out, least) : NULL;
}

gdbg_status *dataset_bool(const struct dataset *dataset, const char *name, bool *out) {
    int64_t number = *out;
    TRY(dataset_int(dataset, name, 0, &number));
    *out = number != 0;
    return NULL;
}

gdbg_status *dataset_string(const struct dataset *dataset, const char *name, struct bytes *out) {
    const gdbg_tensor *value = NULL;
    TRY(find_scalar(dataset, name, &value));
    if (value) *out = *(const struct bytes *)value->data;
    return NULL;
}

gdbg_status *dataset_read_seeds(struct dataset *dataset) {
    int64_t seed = 0, seed2 = 0;
    TRY(dataset_int(dataset, "seed", INT64_MIN, &seed));
    TRY(dataset_int(dataset, "seed2", INT64_MIN, &seed2));
    struct philox stream = {.key = (uint64_t)seed, .high = (uint64_t)seed2};
    if (seed == 0 && seed2 == 0) {
        stream = philox_for_node(dataset->node, dataset->session_seed);
        stream.high += dataset->serial;
    }
    dataset->settings.seeds[0] = stream.key;
    dataset->settings.seeds[1] = stream.high;
    return NULL;
}

// Making

gdbg_status *dataset_new(const struct data_stage *stage, const struct node *node, struct dataset **out) {
    struct dataset *dataset = object_new(&dataset_type);
    TRY(ALLOCATED(dataset));
    dataset->stage = stage;
    dataset->node = node;
    dataset->depth = dataset->size = 1;
    dataset->cardinality = CARDINALITY_UNKNOWN;
    *out = dataset;
    return NULL;
}

// Recursion follows the datasets that one holds, so their depth is bounded.
static gdbg_status *stand_on(struct dataset *dataset, const struct dataset *held, int stages) {
    dataset->depth = MAX(dataset->depth, held->depth + 1);
    dataset->size += stages;
    if (dataset->depth <= DEEPEST_PIPELINE && dataset->size <= LARGEST_PIPELINE) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "a pipeline may have %d stages, and be %d deep", LARGEST_PIPELINE,
                      DEEPEST_PIPELINE);
}

static gdbg_status *add_input(struct dataset *dataset, struct dataset *input) {
    TRY(stand_on(dataset, input, input->size));
    TRY(VEC_PUSH(&dataset->inputs, input));
    dataset_retain(input);
    return NULL;
}

static gdbg_status *find_functions(struct dataset *dataset) {
    const char *const *attrs = node_traits(dataset->node)->functions;
    for (int i = 0; attrs && attrs[i]; i++) {
        struct bytes name = attr_string(dataset->node, attrs[i]);
        dataset->functions[i].graph = model_function(dataset->node->graph->model, name);
        if (!dataset->functions[i].graph)
            return status_new(GDBG_NOT_FOUND, "the model has no function named '%.*s'", BYTES_ARGS(name));
    }
    return NULL;
}

// An op's lists of captured values are in the order of its functions, and all have "other_arg" in their names.
static gdbg_status *sort_values(struct dataset *dataset, bool takes_inputs) {
    const struct op_def *op = dataset->node->op;
    struct stage_function *function = dataset->functions;
    int first = 0;
    for (const struct op_arg *arg = op->inputs; arg < op->inputs + op->input_count; arg++) {
        int count = (int)node_arg_size(dataset->node, arg);
        if (strstr(arg->name, "other_arg") && function < dataset->functions + MOST_STAGE_FUNCTIONS) {
            function->captures = (struct tensor_span){count ? dataset->values.items + first : NULL, count};
            function++->first_capture = first;
        }
        for (int i = 0; takes_inputs && arg->dtype == DT_VARIANT && i < count; i++) {
            struct dataset *input = NULL;
            TRY(dataset_in(dataset->values.items[first + i], &input));
            assert(input);
            TRY(add_input(dataset, input));
        }
        first += count;
    }
    return NULL;
}

// With an `input`, it reads that in place of the node's own.
static gdbg_status *make_stage(const struct kernel_call *call, const struct data_stage *stage, struct dataset *input,
                               uint64_t serial, struct dataset **out) {
    AUTO(dataset) dataset = NULL;
    TRY(dataset_new(stage, call->node, &dataset));
    dataset->memory = *(const resource_id *)call->params;
    dataset->run = call->env->run;
    dataset->serial = serial;
    dataset->session_seed = call->env->seed;
    TRY(ALLOCATED(dataset->origin = dataset_lineage(dataset, -1)));
    TRY(tensor_vector_extend(&dataset->values, call->in, (size_t)call->in_count));
    for (int i = 0; i < call->in_count; i++) {
        const gdbg_tensor *value = call->in[i];
        for (size_t v = 0; value->dtype == DT_VARIANT && v < value->count; v++) {
            const struct object *held = ((struct object *const *)value->data)[v];
            if (held && held->type == &dataset_type) TRY(stand_on(dataset, (const struct dataset *)held, 0));
        }
    }
    TRY(find_functions(dataset));
    TRY(sort_values(dataset, !input));
    if (input) TRY(add_input(dataset, input));
    if (stage->set_up) TRY(stage->set_up(dataset));
    *out = STEAL(dataset);
    return NULL;
}

gdbg_status *dataset_of_call(struct kernel_call *call, const struct data_stage *const *stages, struct dataset **out) {
    resource_id slot = *(const resource_id *)call->params;
    const struct stage_memory *before = (const struct stage_memory *)store_peek(call->env->store, slot);
    AUTO(dataset) dataset = NULL;
    for (; *stages; stages++) {
        AUTO(dataset) input = STEAL(dataset);
        TRY(make_stage(call, *stages, input, before ? before->datasets + 1 : 1, &dataset));
    }
    struct stage_memory *memory = NULL;
    TRY(store_edit_or_new(call->env->store, slot, &stage_memory_type, &memory));
    memory->datasets++;
    shelf_free(&memory->latest.cache);
    memory->latest = (struct dataset_memory){0};
    *out = STEAL(dataset);
    return NULL;
}

gdbg_status *dataset_prepare(struct kernel_setup *setup) {
    resource_id *slot = NULL;
    TRY(KERNEL_PARAMS(setup, slot));
    return kernel_own_slot(setup, stage_memory_type.name, slot);
}

gdbg_status *dataset_compute(struct kernel_call *call) {
    AUTO(dataset) dataset = NULL;
    TRY(dataset_of_call(call, call->def->data, &dataset));
    return dataset_to_tensor(dataset, &call->out[0]);
}

// The ops that make no stage

// Prefetching, options and the like change how fast elements come, not which.
static gdbg_status *unchanged_compute(struct kernel_call *call) {
    TRY(dataset_in(call->in[0], &(struct dataset *){NULL}));
    kernel_forward(call, 0, call->in[0]);
    return NULL;
}

static gdbg_status *cardinality_compute(struct kernel_call *call) {
    struct dataset *dataset = NULL;
    TRY(dataset_in(call->in[0], &dataset));
    return kernel_output_from(call, 0, SCALAR_SHAPE, &dataset->cardinality);
}

// A handle to nothing, which tells a stage to keep state of its own.
static gdbg_status *dummy_compute(struct kernel_call *call) {
    return kernel_output_handle(call, 0, *(const resource_id *)call->params);
}

const struct kernel_def dataset_kernels[] = {
    {"AssertNextDataset", DT_ANY, unchanged_compute},
    {"AssertPrevDataset", DT_ANY, unchanged_compute},
    {"FinalizeDataset", DT_ANY, unchanged_compute},
    {"MaxIntraOpParallelismDataset", DT_ANY, unchanged_compute},
    {"ModelDataset", DT_ANY, unchanged_compute},
    {"NonSerializableDataset", DT_ANY, unchanged_compute},
    {"OptimizeDataset", DT_ANY, unchanged_compute},
    {"OptimizeDatasetV2", DT_ANY, unchanged_compute},
    {"OptionsDataset", DT_ANY, unchanged_compute},
    {"PrefetchDataset", DT_ANY, unchanged_compute},
    {"PrivateThreadPoolDataset", DT_ANY, unchanged_compute},
    {"RewriteDataset", DT_ANY, unchanged_compute},
    {"SleepDataset", DT_ANY, unchanged_compute},
    {"UnwrapDatasetVariant", DT_ANY, unchanged_compute},
    {"WrapDatasetVariant", DT_ANY, unchanged_compute},
    {"DatasetCardinality", DT_ANY, cardinality_compute},
    {"DummyMemoryCache", DT_ANY, dummy_compute, dataset_prepare},
    {"DummySeedGenerator", DT_ANY, dummy_compute, dataset_prepare},
    {0},
};
