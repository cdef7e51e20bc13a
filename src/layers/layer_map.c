#include "src/layers/layer_map.h"

#include "runtime/graph/gradients.h"
#include "runtime/graph/names.h"
#include "runtime/graph/node_traits.h"
#include "runtime/graph/pipeline.h"
#include "src/layers/marking.h"

enum { LONGEST_CHAIN = 16 }; // of plumbing, that is followed to the node that it serves

const char *const stage_names[STAGE_COUNT] = {"forward", "gradients", "optimizer"};

// Paths

struct bytes layer_path_take(const struct layer_map *map, struct bytes *path) {
    size_t slashes = 0;
    while (!map->has_modules && slashes + 1 < path->size && path->data[slashes] == '/') slashes++;
    const char *start = path->data + slashes, *end = path->data + path->size;
    const char *stop =
        start + MIN(map->has_modules ? module_part_length(start) : strcspn(start, "/"), (size_t)(end - start));
    *path = stop < end ? (struct bytes){stop + 1, (size_t)(end - stop) - 1} : (struct bytes){end, 0};
    return (struct bytes){start, (size_t)(stop - start)};
}

struct bytes layer_path_of_name(struct bytes name) {
    const char *slash = name.size > 1 ? memrchr(name.data, '/', name.size - 1) : NULL;
    return (struct bytes){name.data, slash ? (size_t)(slash - name.data) : 0};
}

// "encoder.fc1" of "gradients.encoder.fc1.Gemm_grad".
static struct bytes forward_module(const char *scope) {
    const char *first = strchr(scope, '.'), *last = strrchr(scope, '.');
    if (!first) return (struct bytes){scope, 0};
    if (!strstr(last, "_grad")) return bytes_of(first + 1);
    return (struct bytes){first + 1, first == last ? 0 : (size_t)(last - first) - 1};
}

static struct bytes own_path(const struct layer_map *map, const struct node *node) {
    if (map->has_modules && node->scope && node_is_gradient(node)) return forward_module(node->scope);
    if (map->has_modules) return bytes_of(node->scope ? node->scope : "");
    const char *name = node->output_count ? edge_name((struct edge){node, 0}).stem : node->name;
    return layer_path_of_name(bytes_of(node_is_gradient(node) ? gradient_inner_name(name) : name));
}

bool call_is_nameless(const struct node *node) {
    const char *slash = strrchr(node->name, '/'), *last = slash ? slash + 1 : node->name;
    if (node_flow(node) != FLOW_CALL || !bytes_start_with(bytes_of(last), bytes_of(node->op->name))) return false;
    last += strlen(node->op->name);
    return !last[strspn(last, "_0123456789")];
}

// Calls

// The one node of a graph that is no plumbing, or NULL.
static const struct node *only_work(const struct layer_map *map, const struct graph *graph) {
    const struct node *found = NULL;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (map->places[graph->nodes.items[i]->id].is_plumbing) continue;
        if (found) return NULL;
        found = graph->nodes.items[i];
    }
    return found;
}

static bool only_calls(const struct layer_map *map, const struct graph *function) {
    const struct node *work = function ? only_work(map, function) : NULL;
    return work && node_flow(work) == FLOW_CALL;
}

// A node that has the name of a scope belongs in it, as `loss` does with `loss/Log`.
static gdbg_status *place_in_graph(struct layer_map *map, const struct graph *graph) {
    static char shared;
    SCOPED(strmap) members = {0}; // from a path to the place of its one node that works, or `shared`
    SCOPED(strmap) scopes = {0};  // the paths that are scopes as they stand
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct node_place *place = &map->places[node->id];
        place->path = own_path(map, node);
        if (place->is_plumbing || node_is_model_input(node)) continue;
        if (place->stage != STAGE_GRADIENTS) TRY(strmap_put(&scopes, place->path, place));
        TRY(strmap_put(&members, place->path, strmap_get(&members, place->path) ? (void *)&shared : place));
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct node_place *place = &map->places[node->id];
        if (node_flow(node) == FLOW_CALL) {
            bool is_alone = strmap_get(&members, place->path) == place && (place->path.size || members.count == 1);
            place->is_wrapper = (is_alone && call_is_nameless(node)) || only_calls(map, node_callee(node, 0));
        } else if (node_flow(node) == FLOW_KERNEL && !map->has_modules && strmap_get(&scopes, bytes_of(node->name))) {
            place->path = bytes_of(node->name);
        }
    }
    return NULL;
}

// Plumbing

// Of its consumers, the first that is in the earliest stage and is not there to save or restore it.
static const struct node *chief_user(const struct layer_map *map, const struct node *node) {
    size_t count = 0;
    const struct neighbour *users = consumers_of(&map->consumers, node, &count);
    const struct node *chief = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct node *user = users[i].node;
        if (users[i].is_control || node_has(user, OP_HOUSEKEEPING) || node_purpose(user) == PURPOSE_ASSIGN) continue;
        if (!chief || map->places[user->id].stage < map->places[chief->id].stage) chief = user;
    }
    return chief;
}

// Plumbing goes with the node that it serves, and so does a sum of gradients that has no scope.
static void join_user(struct layer_map *map, const struct node *node) {
    struct node_place *place = &map->places[node->id];
    bool is_stray = place->stage == STAGE_GRADIENTS && !place->path.size;
    if ((!place->is_plumbing && !is_stray) || node_flow(node) == FLOW_ARGUMENT) return;
    const struct node *user = chief_user(map, node);
    for (int i = 0; i < LONGEST_CHAIN && user && map->places[user->id].is_plumbing; i++) user = chief_user(map, user);
    if (!user || map->places[user->id].stage != place->stage) {
        if (!user || place->stage != STAGE_FORWARD) return;
        place->stage = map->places[user->id].stage;
    }
    place->path = map->places[user->id].path;
}

// Outputs

static size_t parts_not_shared(const struct layer_map *map, struct bytes path, struct bytes other) {
    size_t count = 0;
    while (path.size) {
        struct bytes part = layer_path_take(map, &path);
        if (count || !other.size || !bytes_equal(part, layer_path_take(map, &other))) count++;
    }
    return count;
}

static void note_exits(struct layer_map *map, const struct node *node) {
    const struct node_place *place = &map->places[node->id];
    if (place->is_plumbing && place->stage != STAGE_FORWARD && !chief_user(map, node))
        return; // a copy that nothing uses
    for (int i = 0; i < node->input_count; i++) {
        struct node_place *source = &map->places[node->inputs[i].node->id];
        if (source->stage != place->stage) continue;
        size_t left = parts_not_shared(map, source->path, place->path);
        source->parts_left = (uint8_t)MAX(source->parts_left, MIN(left, UINT8_MAX));
    }
}

static void note_results(struct layer_map *map, const struct graph *function) {
    for (size_t i = 0; i < function->results.count; i++) {
        const struct node *node = function->results.items[i].node;
        if (node_flow(node) == FLOW_IDENTITY && node->input_count) node = node->inputs[0].node;
        map->places[node->id].parts_left = UINT8_MAX;
    }
}

gdbg_status *layer_map_init(struct layer_map *map, const struct model *model) {
    *map = (struct layer_map){model, .has_modules = model_has_modules(model)};
    TRY(NEW(map->places, model->nodes.count));
    TRY(consumers_init(&map->consumers, model));
    TRY(mark_plumbing(map));
    TRY(mark_stages(map));
    TRY(place_in_graph(map, &model->main));
    for (size_t i = 0; i < model->functions.count; i++) TRY(place_in_graph(map, model->functions.items[i]));
    for (size_t id = 0; id < model->nodes.count; id++) join_user(map, model->nodes.items[id]);
    for (size_t id = 0; id < model->nodes.count; id++) note_exits(map, model->nodes.items[id]);
    for (size_t i = 0; i < model->functions.count; i++) note_results(map, model->functions.items[i]);
    return NULL;
}

void layer_map_free(struct layer_map *map) {
    free(map->places);
    consumers_free(&map->consumers);
}
