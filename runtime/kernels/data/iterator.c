// Iterators, and the ops that take elements from them and from datasets.
#include "runtime/kernels/data/iterator.h"

#include "base/interrupt.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "runtime/kernels/containers/variant.h"
#include "runtime/kernels/data/stages.h"
#include "runtime/kernels/strings/string_tools.h"

#include <inttypes.h>

static gdbg_status *iterator_copy(struct object *to, const struct object *from) {
    struct iterator *copy = (struct iterator *)to;
    const struct iterator *iterator = (const struct iterator *)from;
    copy->root = (struct cursor *)object_retain((struct object *)iterator->root);
    copy->last = lineage_retain(iterator->last);
    copy->pulls = iterator->pulls;
    copy->bytes_taken = iterator->bytes_taken;
    for (size_t i = 0; i < iterator->streams.count; i++) {
        TRY(VEC_PUSH(&copy->streams, iterator->streams.items[i]));
        object_retain(iterator->streams.items[i].position);
    }
    return NULL;
}

static void iterator_destroy(struct object *object) {
    struct iterator *iterator = (struct iterator *)object;
    cursor_release(iterator->root);
    lineage_release(iterator->last);
    for (size_t i = 0; i < iterator->streams.count; i++) object_release(iterator->streams.items[i].position);
    free(iterator->streams.items);
}

static void iterator_describe(const struct object *object, struct text *out) {
    const struct cursor *root = ((const struct iterator *)object)->root;
    if (!root) {
        text_add(out, "not initialised");
        return;
    }
    text_printf(out, "%" PRId64 " element%s given%s", root->at.given, root->at.given == 1 ? "" : "s",
                root->at.ended ? ", and at its end" : "");
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the pipeline, which is limited
static size_t held_bytes(const struct cursor *cursor) {
    size_t bytes = cursor ? cursor->at.held_bytes + cursor->memory.cached_bytes : 0;
    for (size_t i = 0; cursor && i < cursor->inputs.count; i++) bytes += held_bytes(cursor->inputs.items[i]);
    return bytes;
}

// The state of each scan, and the batch that is being cut apart.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the pipeline, which is limited
static size_t working_bytes(const struct cursor *cursor) {
    if (!cursor) return 0;
    size_t bytes = sizeof *cursor + (cursor->at.element ? data_element_weight(cursor->at.element) : 0);
    for (size_t i = 0; i < cursor->inputs.count; i++) bytes += working_bytes(cursor->inputs.items[i]);
    return bytes;
}

// Its buffers share with the earlier ones all but what has entered since.
static size_t iterator_weigh_news(const struct object *object, const struct object *earlier) {
    const struct iterator *now = (const struct iterator *)object, *before = (const struct iterator *)earlier;
    size_t held = held_bytes(now->root);
    if (before && before->bytes_taken <= now->bytes_taken) held = MIN(held, now->bytes_taken - before->bytes_taken);
    return held + working_bytes(now->root);
}

const struct object_type iterator_type = {"iterator",       sizeof(struct iterator), iterator_copy,
                                          iterator_destroy, iterator_describe,       .weigh_news = iterator_weigh_news};

const struct iterator *iterator_peek(const struct store *store, resource_id id) {
    const struct object *object = store_peek(store, id);
    return object && object->type == &iterator_type ? (const struct iterator *)object : NULL;
}

gdbg_status *iterator_slot(struct store *store, const struct node *node, resource_id *out) {
    return store_slot_of_node(store, node, iterator_type.name, out);
}

// Making and starting

static gdbg_status *start(struct kernel_call *call, struct resource slot, struct dataset *dataset) {
    AUTO(object) object = object_new(&iterator_type);
    TRY(ALLOCATED(object));
    struct iterator *iterator = (struct iterator *)object;
    const struct iterator *old = iterator_peek(slot.store, slot.id);
    iterator->pulls = old ? old->pulls + 1 : 1;
    iterator->bytes_taken = old ? old->bytes_taken : 0;
    TRY(cursor_begin(&(struct pull){call, iterator}, dataset, &iterator->root));
    store_put(slot.store, slot.id, STEAL(object));
    return NULL;
}

static gdbg_status *iterator_prepare(struct kernel_setup *setup) {
    resource_id *slot = NULL;
    TRY(KERNEL_PARAMS(setup, slot));
    return iterator_slot(setup->env->store, setup->node, slot);
}

static gdbg_status *iterator_compute(struct kernel_call *call) {
    return kernel_output_handle(call, 0, *(const resource_id *)call->params);
}

static gdbg_status *anonymous_compute(struct kernel_call *call) {
    resource_id id = 0;
    TRY(store_slot(call->locals, (struct bytes){0}, call->node, &id));
    if (call->out_count > 1) TRY(kernel_output(call, 1, SCALAR_SHAPE));
    return kernel_output_handle(call, 0, id);
}

static gdbg_status *one_shot_compute(struct kernel_call *call) {
    struct resource slot = {call->env->store, *(const resource_id *)call->params};
    const struct call_reply *reply = call->calls->reply;
    if (!reply && !store_peek(slot.store, slot.id)) {
        const struct graph *factory = node_callee(call->node, 0);
        if (!factory) {
            return status_new(GDBG_NOT_FOUND, "the model has no function named '%s'",
                              attr_string(call->node, "dataset_factory").data);
        }
        return kernel_request_call(call, (struct call_request){factory, .iteration = -1});
    }
    if (reply) {
        struct dataset *dataset = NULL;
        if (reply->count != 1) return INVALID("dataset_factory must have one result, not %zu", reply->count);
        TRY(dataset_in(reply->results[0], &dataset));
        TRY(start(call, slot, dataset));
    }
    return iterator_compute(call);
}

static gdbg_status *find_iterator(const struct kernel_call *call, int input, struct resource *out) {
    TRY(kernel_resource(call, input, out));
    const struct node *owner = store_owner(out->store, out->id);
    if (owner && node_purpose(owner) == PURPOSE_ITERATOR) return NULL;
    return INVALID("'%s' is not an iterator", owner ? owner->name : "");
}

static gdbg_status *make_compute(struct kernel_call *call) {
    struct dataset *dataset = NULL;
    struct resource slot;
    TRY(dataset_in(call->in[0], &dataset));
    TRY(find_iterator(call, 1, &slot));
    return start(call, slot, dataset);
}

static gdbg_status *delete_compute(struct kernel_call *call) {
    struct resource slot;
    TRY(find_iterator(call, 0, &slot));
    store_put(slot.store, slot.id, NULL);
    return NULL;
}

// String handles. That of an iterator of the main graph is its node's name, which a user can feed.

static void write_handle(const struct store *store, resource_id id, struct text *out) {
    const struct node *owner = store_owner(store, id);
    text_add(out, owner->name);
    if (id < 0 || owner->graph->name) text_printf(out, "#%" PRId64, id);
}

static gdbg_status *to_string_compute(struct kernel_call *call) {
    struct resource slot;
    TRY(find_iterator(call, 0, &slot));
    SCOPED(text) handle = {0};
    write_handle(slot.store, slot.id, &handle);
    return output_text(call, &handle);
}

static gdbg_status *from_string_compute(struct kernel_call *call) {
    struct bytes wanted;
    TRY(scalar_string(call, 0, &wanted));
    const struct node *named = graph_node(&call->node->graph->model->main, wanted);
    const char *number = wanted.size ? memrchr(wanted.data, '#', wanted.size) : NULL;
    resource_id id = number ? strtoll(number + 1, NULL, 10) : 0;
    if (named && node_purpose(named) == PURPOSE_ITERATOR) TRY(iterator_slot(call->env->store, named, &id));
    const struct node *owner = store_owner(id < 0 ? call->locals : call->env->store, id);
    if ((owner == named || number) && owner && node_purpose(owner) == PURPOSE_ITERATOR)
        return kernel_output_handle(call, 0, id);
    return INVALID("'%.*s' is no iterator's handle; the handle of an iterator is the name of its node",
                   BYTES_ARGS(wanted));
}

// Taking elements

static gdbg_status *not_initialised(struct resource slot) {
    const char *name = store_owner(slot.store, slot.id)->name;
    gdbg_status *status = status_new(GDBG_FAILED_PRECONDITION, "the iterator '%s' has not been initialised", name);
    return status_certain(status_detail(status, STATUS_ORIGIN, name));
}

// Leaves `*out` NULL at the end of the data, and also if the kernel is suspended.
static gdbg_status *take(struct kernel_call *call, struct resource slot, struct data_element **out) {
    if (!iterator_peek(slot.store, slot.id)) return not_initialised(slot);
    struct pull pull = {call};
    TRY(errand_of_call(call, &pull.errand));
    TRY(store_edit(slot.store, slot.id, &iterator_type, &pull.iterator));
    if (!pull.errand->pull) pull.errand->pull = ++pull.iterator->pulls;
    if (pull.errand->pull != pull.iterator->pulls)
        return status_new(GDBG_ABORTED, "another op used the iterator while one of its functions was running");
    gdbg_status *status = cursor_next(&pull, &pull.iterator->root, out);
    if (status) return pull_is_suspended(status) && !interrupt_caused(status) ? NULL : status;
    if (!*out) return NULL;
    lineage_release(pull.iterator->last);
    pull.iterator->last = lineage_retain((*out)->lineage);
    return NULL;
}

static gdbg_status *check_element(const struct node *node, const struct data_element *element) {
    const struct attr *dtypes = attr_list(node, "output_types", ATTR_TYPE);
    const struct attr *shapes = attr_list(node, "output_shapes", ATTR_SHAPE);
    if (element->count != dtypes->count)
        return INVALID("the element has %d components, not %d", element->count, dtypes->count);
    for (int i = 0; i < element->count; i++) {
        const gdbg_tensor *tensor = element->components[i];
        const struct shape *shape = i < shapes->count ? &shapes->shapes[i] : &tensor->shape;
        if (tensor->dtype == dtypes->ints[i] && shape_compatible(shape, &tensor->shape)) continue;
        return INVALID("component %d of the element is %s %s, but must be %s %s", i, dtype_name(tensor->dtype),
                       SHAPE_TEXT(&tensor->shape), dtype_name((enum dtype)dtypes->ints[i]), SHAPE_TEXT(shape));
    }
    return NULL;
}

static gdbg_status *output_element(struct kernel_call *call, const struct data_element *element) {
    TRY(lineage_explain(element->lineage, check_element(call->node, element)));
    for (int i = 0; i < element->count; i++) kernel_forward(call, i, element->components[i]);
    return NULL;
}

static gdbg_status *get_next_compute(struct kernel_call *call) {
    struct resource slot;
    AUTO(data_element) element = NULL;
    TRY(find_iterator(call, 0, &slot));
    TRY(take(call, slot, &element));
    if (element || call->blocked) return element ? output_element(call, element) : NULL;
    int64_t given = iterator_peek(slot.store, slot.id)->root->at.given;
    return status_new(GDBG_OUT_OF_RANGE, "the iterator '%s' is at its end, after %" PRId64 " element%s",
                      store_owner(slot.store, slot.id)->name, given, given == 1 ? "" : "s");
}

static gdbg_status *get_optional_compute(struct kernel_call *call) {
    struct resource slot;
    AUTO(data_element) element = NULL;
    TRY(find_iterator(call, 0, &slot));
    TRY(take(call, slot, &element));
    if (call->blocked) return NULL;
    AUTO(variant) optional = variant_new(&optional_type);
    TRY(ALLOCATED(optional));
    if (element) {
        TRY(lineage_explain(element->lineage, check_element(call->node, element)));
        for (int i = 0; i < element->count; i++) TRY(variant_admit(optional, element->components[i]));
        TRY(tensor_vector_extend(&optional->elements, element->components, (size_t)element->count));
    }
    return variant_output(call, optional);
}

// Gives the one element of its input.
static gdbg_status *single_next(struct pull *pull, struct cursor *cursor, struct data_element **out) {
    TRY(pull_hold_input(pull, cursor));
    if (!pull->level->element) return INVALID("the dataset is empty");
    AUTO(data_element) second = NULL;
    TRY(pull_input(pull, cursor, 0, &second));
    if (second) return INVALID("the dataset has more than one element");
    *out = STEAL(pull->level->element);
    return NULL;
}

static const struct data_stage single_stage = {"get_single_element", .next = single_next};

// The op is the last stage of its own pipeline, whose iterator lasts no longer than the run.
static gdbg_status *drain_compute(struct kernel_call *call) {
    struct resource slot = {call->locals};
    TRY(iterator_slot(call->locals, call->node, &slot.id));
    if (!*call->calls->progress) {
        AUTO(dataset) dataset = NULL;
        TRY(dataset_of_call(call, call->def->data, &dataset));
        TRY(start(call, slot, dataset));
    }
    AUTO(data_element) element = NULL;
    TRY(take(call, slot, &element));
    return element ? output_element(call, element) : NULL;
}

const struct kernel_def iterator_kernels[] = {
    {"Iterator", DT_ANY, iterator_compute, iterator_prepare},
    {"IteratorV2", DT_ANY, iterator_compute, iterator_prepare},
    {"OneShotIterator", DT_ANY, one_shot_compute, iterator_prepare},
    {"AnonymousIterator", DT_ANY, anonymous_compute},
    {"AnonymousIteratorV2", DT_ANY, anonymous_compute},
    {"AnonymousIteratorV3", DT_ANY, anonymous_compute},
    {"MakeIterator", DT_ANY, make_compute},
    {"DeleteIterator", DT_ANY, delete_compute},
    {"IteratorToStringHandle", DT_ANY, to_string_compute},
    {"IteratorFromStringHandle", DT_ANY, from_string_compute},
    {"IteratorFromStringHandleV2", DT_ANY, from_string_compute},
    {"IteratorGetNext", DT_ANY, get_next_compute},
    {"IteratorGetNextSync", DT_ANY, get_next_compute},
    {"IteratorGetNextAsOptional", DT_ANY, get_optional_compute},
    {"ReduceDataset", DT_ANY, drain_compute, dataset_prepare,
     .data = (const struct data_stage *const[]){&reduce_stage, NULL}},
    {"DatasetToSingleElement", DT_ANY, drain_compute, dataset_prepare,
     .data = (const struct data_stage *const[]){&single_stage, NULL}},
    {0},
};
