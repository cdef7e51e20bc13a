#include "src/compare/same_feeds.h"

#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "src/compare/pairing/pairing.h"
#include "src/job/graph_hints.h"

struct feed_sharing {
    const struct job *from;
    struct job *to;
    const struct debugger *taker;
    const char *label; // of that
    bool made_up_too;
};

static bool wants(const struct feed_sharing *sharing, struct edge tensor, const struct feed *feed) {
    const struct feed *own = job_find_feed(sharing->to, tensor);
    if (!own) return !feed->made_up;
    // Random numbers that were drawn for two layouts are not the same picture.
    bool is_drawn_apart = own->is_filler && feed->is_filler && !shape_equal(&own->value->shape, &feed->value->shape);
    return own->made_up ? sharing->made_up_too || !feed->made_up
                        : is_drawn_apart && sharing->made_up_too && !feed->made_up;
}

static gdbg_status *give(const struct feed_sharing *sharing, struct feed feed, struct edge tensor) {
    feed.tensor = tensor;
    return status_prefix(job_feed_as(sharing->to, feed), "'%s'", tensor.node->name);
}

static bool could_take(struct edge tensor, const struct feed *feed) {
    enum dtype wanted = edge_dtype(tensor), given = feed->value->dtype;
    if (dtype_kind(wanted) != dtype_kind(given) && !(dtype_is_integer(wanted) && dtype_is_integer(given))) return false;
    struct shape shape = feed->value->shape;
    if (feed->batched) shape.dims[0] = SHAPE_UNKNOWN;
    return status_ok(feed_check_shape(tensor, &shape)) || feed_fits_transposed(tensor, &shape, (int[MAX_RANK]){0});
}

static int in_declared_order(const void *left, const void *right) {
    const struct edge *a = left, *b = right;
    size_t x = declared_position(*a, false), y = declared_position(*b, false);
    return x != y ? (x > y) - (x < y) : a->node->id - b->node->id;
}

static gdbg_status *add_if_unnamed(const struct node *node, const struct model *other, edge_list *out) {
    struct edge tensor = {node}, named = counterpart_by_name(other, tensor);
    bool is_named = named.node && node_is_model_input(named.node);
    return node_is_placeholder(node) && !node->defect && !is_named ? VEC_PUSH(out, tensor) : NULL;
}

// The inputs that the giver has fed, and those that the taker needs, for which the other has no name.
static gdbg_status *find_unnamed_inputs(const struct feed_sharing *sharing, edge_list *ours, edge_list *theirs) {
    const struct model *taker = sharing->taker->model;
    for (size_t i = 0; i < sharing->from->feeds.count; i++)
        TRY(add_if_unnamed(sharing->from->feeds.items[i].tensor.node, taker, ours));
    if (!ours->count) return NULL;
    AUTO_FREE edge_list fed = {0};
    struct run_request request = {0};
    TRY(job_request(sharing->to, &fed, &request));
    request.feed_count = 0;
    AUTO_FREE node_list needed = {0};
    TRY(find_needed_nodes(taker, &request, &needed));
    for (size_t i = 0; i < needed.count; i++)
        TRY(add_if_unnamed(needed.items[i], ours->items[0].node->graph->model, theirs));
    qsort(ours->items, ours->count, sizeof *ours->items, in_declared_order);
    if (theirs->count) qsort(theirs->items, theirs->count, sizeof *theirs->items, in_declared_order);
    return NULL;
}

// Each goes to the first input that it fits.
static gdbg_status *share_by_position(const struct feed_sharing *sharing) {
    AUTO_FREE edge_list ours = {0}, theirs = {0};
    TRY(find_unnamed_inputs(sharing, &ours, &theirs));
    for (size_t i = 0; i < ours.count; i++) {
        const struct feed *feed = job_find_feed(sharing->from, ours.items[i]);
        for (size_t k = 0; feed && k < theirs.count; k++) {
            struct edge tensor = theirs.items[k];
            if (!tensor.node || !could_take(tensor, feed)) continue;
            theirs.items[k].node = NULL;
            if (!wants(sharing, tensor, feed)) break;
            notify(sharing->taker->notifier, "%s has no input %s%s, so its %s%s gets that value.", sharing->label,
                   EDGE_ARGS(feed->tensor), EDGE_ARGS(tensor));
            TRY(give(sharing, *feed, tensor));
            break;
        }
    }
    return NULL;
}

gdbg_status *share_feeds(const struct job *from, struct debugger *taker, const char *label, bool made_up_too) {
    struct feed_sharing sharing = {from, driver_next_job(&taker->driver), taker, label, made_up_too};
    for (size_t i = 0; i < from->feeds.count; i++) {
        struct feed feed = from->feeds.items[i];
        struct edge tensor = counterpart_by_name(taker->model, feed.tensor);
        // An input's name may be an inner tensor's in the other model.
        if (!tensor.node || (feed.made_up && node_is_model_input(tensor.node) != node_is_model_input(feed.tensor.node)))
            continue;
        if (wants(&sharing, tensor, &feed)) TRY(give(&sharing, feed, tensor));
    }
    TRY(share_by_position(&sharing));
    for (size_t i = 0; i < sharing.to->feeds.count; i++) {
        const struct feed *feed = &sharing.to->feeds.items[i];
        if (feed->transposed)
            notify(taker->notifier,
                   "%s has the channels of %s%s at the other end, so it gets that feed transposed, as %s.", label,
                   EDGE_ARGS(feed->tensor), SHAPE_TEXT(&feed->value->shape));
    }
    return NULL;
}
