// How a stage has one of its functions called.
#include "runtime/kernels/data/iterator.h"

#include "base/interrupt.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/kernels/random/stream.h"

enum {
    LEAST_BYTES_FORESEEN = 2048,    // a smaller element is seldom worth a thread
    MOST_BYTES_FORESEEN = 64 << 20, // at once
};

// Never freed, changed or shown.
static gdbg_status suspension = {GDBG_UNAVAILABLE, "a function of the pipeline is being called"};

bool pull_is_suspended(const gdbg_status *status) { return status == &suspension || interrupt_caused(status); }

// Errands

static void errand_destroy(struct object *object) {
    struct errand *errand = (struct errand *)object;
    lineage_release(errand->call);
    free(errand->arguments.items);
    for (struct level *level = &errand->top, *below = NULL; level; level = below) {
        below = level->below;
        level_clear(level);
        free(level->gathered.items);
        if (level != &errand->top) free(level);
    }
}

static gdbg_status *errand_copy(struct object *to, const struct object *from) {
    struct errand *copy = (struct errand *)to;
    const struct errand *errand = (const struct errand *)from;
    copy->pull = errand->pull;
    copy->call = lineage_retain(errand->call);
    struct level *into = &copy->top;
    for (const struct level *level = &errand->top; level; level = level->below, into = into->below) {
        into->phase = level->phase;
        into->number = level->number;
        into->element = data_element_retain(level->element);
        for (size_t i = 0; i < level->gathered.count; i++) {
            TRY(VEC_PUSH(&into->gathered, level->gathered.items[i]));
            data_element_retain(level->gathered.items[i]);
        }
        if (level->below) TRY(NEW(into->below, 1));
    }
    return NULL;
}

static size_t errand_weigh(const struct object *object) {
    size_t bytes = 0;
    for (const struct level *level = &((const struct errand *)object)->top; level; level = level->below) {
        for (size_t i = 0; i < level->gathered.count; i++) bytes += data_element_weight(level->gathered.items[i]);
    }
    return bytes;
}

static const struct object_type errand_type = {"errand", sizeof(struct errand), errand_copy, errand_destroy,
                                               .weigh = errand_weigh};

gdbg_status *errand_of_call(struct kernel_call *call, struct errand **out) {
    struct object **progress = call->calls->progress;
    TRY(*progress ? object_unshare(progress) : ALLOCATED(*progress = object_new(&errand_type)));
    *out = (struct errand *)*progress;
    return NULL;
}

// Random streams

static bool is_seeded(const struct node *node) {
    return node_has(node, OP_RANDOM) && (attr_int(node, "seed") || attr_int(node, "seed2"));
}

// Those in the function, and in the functions that it calls itself.
static gdbg_status *find_streams(struct pull *pull, const struct graph *function) {
    AUTO_VEC(const struct graph *) graphs = {0};
    TRY(VEC_PUSH(&graphs, function));
    for (size_t g = 0; g < graphs.count; g++) {
        const node_list *nodes = &graphs.items[g]->nodes;
        for (const struct node *const *node = nodes->items; node && node < nodes->items + nodes->count; node++) {
            struct private_stream stream = {function};
            if (is_seeded(*node)) TRY(stream_slot(pull->call->env->store, *node, &stream.slot));
            if (is_seeded(*node)) TRY(VEC_PUSH(&pull->iterator->streams, stream));
            const struct graph *callee = NULL;
            for (int i = 0; node_purpose(*node) == PURPOSE_NONE && (callee = node_callee(*node, i)); i++) {
                size_t known = 0;
                while (known < graphs.count && graphs.items[known] != callee) known++;
                if (known == graphs.count) TRY(VEC_PUSH(&graphs, callee));
            }
        }
    }
    return VEC_PUSH(&pull->iterator->streams, (struct private_stream){function, -1});
}

static gdbg_status *lend_streams(struct pull *pull, const struct graph *function) {
    struct iterator *iterator = pull->iterator;
    size_t first = 0;
    while (first < iterator->streams.count && iterator->streams.items[first].function != function) first++;
    if (first == iterator->streams.count) TRY(find_streams(pull, function));
    for (size_t i = first; i < iterator->streams.count; i++) {
        const struct private_stream *stream = &iterator->streams.items[i];
        if (stream->function == function && stream->slot >= 0)
            store_put(pull->call->env->store, stream->slot, object_retain(stream->position));
    }
    return NULL;
}

static void take_streams_back(struct pull *pull, const struct graph *function) {
    for (size_t i = 0; i < pull->iterator->streams.count; i++) {
        struct private_stream *stream = &pull->iterator->streams.items[i];
        if (stream->function != function || stream->slot < 0) continue;
        struct object *old = stream->position;
        stream->position = object_retain((struct object *)store_peek(pull->call->env->store, stream->slot));
        object_release(old);
    }
}

// Calls

static gdbg_status *add_arguments(struct errand *errand, struct tensor_span values) {
    for (int i = 0; i < values.count; i++) TRY(VEC_PUSH(&errand->arguments, values.items[i]));
    return NULL;
}

struct data_lineage *state_lineage(const struct data_lineage *call) {
    struct data_lineage *state = lineage_new(LINEAGE_CALL, call->stage, 0, 0);
    if (state) state->run = call->run;
    if (state) state->serial = call->serial;
    return state;
}

static gdbg_status *note_call(struct pull *pull, const struct dataset *dataset, struct stage_call call) {
    struct stage_memory *memory = NULL;
    TRY(store_edit_or_new(pull->call->env->store, dataset->memory, &stage_memory_type, &memory));
    struct data_lineage *lineage =
        lineage_from(LINEAGE_CALL, dataset->node, call.state.count, call.element ? call.element->lineage : NULL);
    TRY(ALLOCATED(lineage));
    lineage->run = pull->call->env->run;
    lineage->serial = ++memory->calls;
    lineage->function = dataset->functions[call.function].graph;
    lineage->inputs = lineage_retain(dataset->origin);
    lineage->first_capture = dataset->functions[call.function].first_capture;
    lineage_release(pull->errand->call);
    pull->errand->call = lineage;
    return call.earlier ? ALLOCATED(lineage->state = state_lineage(call.earlier)) : NULL;
}

// Goes on with a copy of the input, for as far as that needs no call and no other file.
static gdbg_status *foresee(struct kernel_call *call, const void *context, size_t most,
                            struct tensor_vector *arguments) {
    const struct cursor *cursor = context;
    struct tensor_span captures = cursor->dataset->functions[0].captures;
    AUTO(object) errand = object_new(&errand_type);
    TRY(ALLOCATED(errand));
    struct iterator unseen = {.root = NULL};
    struct pull pull = {call, &unseen, (struct errand *)errand, .foresees = true};
    struct cursor *input = (struct cursor *)object_retain(&cursor->inputs.items[0]->object);
    gdbg_status *status = NULL;
    for (size_t bytes = 0; !status && most && bytes < MOST_BYTES_FORESEEN; most--) {
        AUTO(data_element) element = NULL;
        if (!status_ok(cursor_next(&pull, &input, &element)) || !element) break;
        bytes += data_element_weight(element);
        status = tensor_vector_extend(arguments, element->components, (size_t)element->count);
        if (!status) status = tensor_vector_extend(arguments, captures.items, (size_t)captures.count);
    }
    cursor_release(input);
    return status;
}

static gdbg_status *request(struct pull *pull, struct cursor *cursor, struct stage_call call) {
    const struct stage_function *function = &cursor->dataset->functions[call.function];
    struct errand *errand = pull->errand;
    errand->arguments.count = 0;
    TRY(add_arguments(errand, call.state));
    if (call.element) TRY(add_arguments(errand, (struct tensor_span){call.element->components, call.element->count}));
    TRY(add_arguments(errand, function->captures));
    TRY(note_call(pull, cursor->dataset, call));
    TRY(lend_streams(pull, function->graph));
    struct call_request request = {function->graph, errand->arguments.items, errand->arguments.count,
                                   cursor->calls[call.function]++, &errand->call->object};
    request.catches = pull->ignoring ? CATCH_ALL : call.may_end ? CATCH_OUT_OF_RANGE : CATCH_NONE;
    if (call.is_parallel && data_element_weight(call.element) >= LEAST_BYTES_FORESEEN) request.foresee = foresee;
    request.foresee_context = cursor;
    TRY(kernel_request_call(pull->call, request));
    return &suspension;
}

gdbg_status *pull_call(struct pull *pull, struct cursor *cursor, struct stage_call call, struct data_element **out) {
    TRY(pull_must_be_real(pull));
    const struct call_reply *reply = STEAL(pull->call->calls->reply);
    if (!reply) return request(pull, cursor, call);
    take_streams_back(pull, cursor->dataset->functions[call.function].graph);
    if (reply->error) return call.may_end && reply->error->code == GDBG_OUT_OF_RANGE ? NULL : status_copy(reply->error);
    for (size_t i = 0; i < reply->count; i++) TRY(tensor_fetch(reply->results[i]));
    return data_element_of(reply->results, (int)reply->count, STEAL(pull->errand->call), out);
}

gdbg_status *expect_scalar_result(const struct data_element *results, enum dtype dtype) {
    const char *name = results->lineage->function->name;
    if (results->count != 1) return INVALID("the function '%s' must have one result, not %d", name, results->count);
    const gdbg_tensor *result = results->components[0];
    if (result->dtype == dtype && result->shape.rank == 0) return NULL;
    return INVALID("the function '%s' must give a scalar of %s, not %s %s", name, dtype_name(dtype),
                   dtype_name(result->dtype), SHAPE_TEXT(&result->shape));
}
