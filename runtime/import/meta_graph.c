#include "runtime/import/meta_graph.h"

#include "proto/message.h"
#include "proto/meta_graph.fields.h"
#include "proto/wire.h"
#include "runtime/graph/builder.h"
#include "runtime/graph/names.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/signatures.h"
#include "runtime/import/startup.h"

// Tags

static bool list_has(const char *list, struct bytes tag) {
    for (const char *at = list; *at; at += *at == ',') {
        struct bytes listed = {at, strcspn(at, ",")};
        if (bytes_equal(listed, tag)) return true;
        at += listed.size;
    }
    return false;
}

static bool list_within(const char *list, const char *other) {
    for (const char *at = list; *at; at += *at == ',') {
        struct bytes tag = {at, strcspn(at, ",")};
        if (tag.size && !list_has(other, tag)) return false;
        at += tag.size;
    }
    return true;
}

// Appends them as "serve,gpu".
static gdbg_status *add_tags(struct bytes meta_graph, struct text *out) {
    SCOPED(arena) arena = {0};
    struct bytes encoded = {0};
    Pb__MetaGraphDef__MetaInfoDef *info = NULL;
    TRY(wire_find(meta_graph, META_GRAPH_META_INFO_DEF, &encoded));
    TRY(message_unpack(&arena, &pb__meta_graph_def__meta_info_def__descriptor, encoded, &info));
    for (size_t i = 0; i < info->n_tags; i++) text_printf(out, "%s%s", i ? "," : "", info->tags[i]);
    return text_status(out);
}

gdbg_status *meta_graph_choose(struct bytes saved_model, const char *tags, struct bytes *out) {
    const char *wanted = tags ? tags : "serve";
    SCOPED(text) offered = {0};
    struct bytes first = {0}, matching = {0};
    struct wire_reader reader = wire_read(saved_model);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is(&field, SAVED_MODEL_META_GRAPHS, WIRE_BYTES)) continue;
        SCOPED(text) own = {0};
        TRY(add_tags(field.bytes, &own));
        text_printf(&offered, "%s'%s'", first.data ? ", " : "", text_string(&own));
        if (!first.data) first = field.bytes;
        if (!matching.data && list_within(wanted, text_string(&own)) && list_within(text_string(&own), wanted)) {
            matching = field.bytes;
        }
    }
    TRY(wire_status(&reader));
    if (!first.data) return INVALID("the SavedModel has no MetaGraph");
    if (tags && !matching.data) {
        return status_new(GDBG_NOT_FOUND, "no MetaGraph has the tags '%s'; the choices are %s", tags,
                          text_string(&offered));
    }
    *out = matching.data ? matching : first;
    return NULL;
}

// Collections. One that is missing, or of another kind, reads as empty.

static const Pb__CollectionDef *find_collection(const Pb__MetaGraphDef *meta_graph, const char *key,
                                                Pb__CollectionDef__KindCase kind) {
    for (size_t i = meta_graph->n_collection_def; i--;) {
        const Pb__MetaGraphDef__CollectionDefEntry *entry = meta_graph->collection_def[i];
        if (strcmp(entry->key, key) == 0) return entry->value && entry->value->kind_case == kind ? entry->value : NULL;
    }
    return NULL;
}

static Pb__CollectionDef__NodeList collected_nodes(const Pb__MetaGraphDef *meta_graph, const char *key) {
    const Pb__CollectionDef *collection = find_collection(meta_graph, key, PB__COLLECTION_DEF__KIND_NODE_LIST);
    return collection ? *collection->node_list : (Pb__CollectionDef__NodeList){0};
}

static Pb__CollectionDef__BytesList collected_messages(const Pb__MetaGraphDef *meta_graph, const char *key) {
    const Pb__CollectionDef *collection = find_collection(meta_graph, key, PB__COLLECTION_DEF__KIND_BYTES_LIST);
    return collection ? *collection->bytes_list : (Pb__CollectionDef__BytesList){0};
}

// Collections often outlive their nodes, when a graph is pruned.
static const struct node *node_named(const struct model *model, const char *name) {
    return graph_node(&model->main, tensor_name_split(bytes_of(name), &(int){0}));
}

// Queue runners

static gdbg_status *import_queue_runner(struct model *model, const Pb__QueueRunnerDef *def) {
    struct queue_runner_def runner = {.queue = node_named(model, def->queue_name),
                                      .close = node_named(model, def->close_op_name),
                                      .cancel = node_named(model, def->cancel_op_name),
                                      .enqueue_count = def->n_enqueue_op_name,
                                      .closed_code_count = MAX(def->n_queue_closed_exception_types, 1)};
    const char *missing = runner.queue ? NULL : def->queue_name;
    TRY(ARENA_NEW(&model->arena, runner.enqueues, runner.enqueue_count));
    for (size_t i = 0; i < runner.enqueue_count; i++) {
        runner.enqueues[i] = node_named(model, def->enqueue_op_name[i]);
        if (!runner.enqueues[i]) missing = def->enqueue_op_name[i];
    }
    if (missing) return model_add_notice(model, "a queue runner is left out: the graph has no node '%s'", missing);
    TRY(ARENA_NEW(&model->arena, runner.closed_codes, runner.closed_code_count));
    runner.closed_codes[0] = GDBG_OUT_OF_RANGE;
    for (size_t i = 0; i < def->n_queue_closed_exception_types; i++) {
        runner.closed_codes[i] = (gdbg_code)def->queue_closed_exception_types[i];
    }
    return VEC_PUSH(&model->queue_runners, runner);
}

static gdbg_status *import_queue_runners(struct model *model, const Pb__MetaGraphDef *meta_graph, struct arena *arena) {
    Pb__CollectionDef__BytesList runners = collected_messages(meta_graph, "queue_runners");
    for (size_t i = 0; i < runners.n_value; i++) {
        Pb__QueueRunnerDef *def = NULL;
        TRY(message_unpack(arena, &pb__queue_runner_def__descriptor, message_bytes(runners.value[i]), &def));
        TRY(import_queue_runner(model, def));
    }
    return NULL;
}

// The MetaGraph

gdbg_status *meta_graph_import(struct model *model, struct bytes message, const struct mapped_file *file,
                               struct arena *arena, Pb__MetaGraphDef **rest) {
    SCOPED(text) small_fields = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, META_GRAPH_GRAPH_DEF, WIRE_BYTES)) TRY(graph_def_import(model, field.bytes, file));
        if (field.type == WIRE_BYTES && field.number >= META_GRAPH_SAVER_DEF &&
            field.number <= META_GRAPH_ASSET_FILE_DEF) {
            wire_add_bytes(&small_fields, field.number, field.bytes);
        }
    }
    TRY(wire_status(&reader));
    TRY(text_status(&small_fields));
    TRY(message_unpack(arena, &pb__meta_graph_def__descriptor, text_bytes(&small_fields), rest));
    TRY(model_link(model));
    TRY(signatures_import(model, *rest));
    return import_queue_runners(model, *rest, arena);
}

void meta_graph_find_saver(struct model *model, const Pb__MetaGraphDef *meta_graph, struct edge *path_input) {
    const Pb__SaverDef *saver = meta_graph->saver_def;
    if (saver && status_ok(model_find_tensor(model, saver->filename_tensor_name, path_input))) {
        model->restore_op = node_named(model, saver->restore_op_name);
    }
}

// Initialisers

static gdbg_status *feed_asset(struct model *model, struct startup_draft *draft, struct arena *arena,
                               const char *folder, const Pb__AssetFileDef *asset) {
    struct edge tensor = {0};
    if (!asset->tensor_info || !node_named(model, asset->tensor_info->name)) return NULL;
    TRY(model_find_tensor(model, asset->tensor_info->name, &tensor));
    const char *path = arena_printf(arena, "%s/assets/%s", folder, asset->filename);
    TRY(ALLOCATED(path));
    return startup_feed_path(model, draft, tensor, path);
}

static gdbg_status *feed_assets(struct model *model, struct startup_draft *draft, const Pb__MetaGraphDef *meta_graph,
                                const char *folder) {
    SCOPED(arena) arena = {0};
    for (size_t i = 0; i < meta_graph->n_asset_file_def; i++) {
        TRY(feed_asset(model, draft, &arena, folder, meta_graph->asset_file_def[i]));
    }
    const Pb__CollectionDef *older =
        find_collection(meta_graph, "saved_model_assets", PB__COLLECTION_DEF__KIND_ANY_LIST);
    for (size_t i = 0; older && i < older->any_list->n_value; i++) {
        struct bytes encoded = message_bytes(older->any_list->value[i]->value);
        Pb__AssetFileDef *asset = NULL;
        TRY(message_unpack(&arena, &pb__asset_file_def__descriptor, encoded, &asset));
        TRY(feed_asset(model, draft, &arena, folder, asset));
    }
    return NULL;
}

static const char *init_op_name(const Pb__MetaGraphDef *meta_graph) {
    const char *name = signatures_init_op(meta_graph);
    Pb__CollectionDef__NodeList nodes = collected_nodes(meta_graph, "saved_model_main_op");
    if (!nodes.n_value) nodes = collected_nodes(meta_graph, "legacy_init_op");
    return name || !nodes.n_value ? name : nodes.value[0];
}

static gdbg_status *target_if_present(const struct model *model, struct startup_draft *draft, const char *name) {
    const struct node *node = node_named(model, name);
    return node ? VEC_PUSH(&draft->targets, node) : NULL;
}

// What TensorFlow's training sessions run after restoring: a checkpoint holds neither local variables nor tables.
static gdbg_status *add_local_initialisers(struct model *model, struct startup_draft *draft,
                                           const Pb__MetaGraphDef *meta_graph) {
    SCOPED(arena) arena = {0};
    Pb__CollectionDef__BytesList variables = collected_messages(meta_graph, "local_variables");
    for (size_t i = 0; i < variables.n_value; i++) {
        Pb__VariableDef *variable = NULL;
        TRY(message_unpack(&arena, &pb__variable_def__descriptor, message_bytes(variables.value[i]), &variable));
        TRY(target_if_present(model, draft, variable->initializer_name));
    }
    TRY(startup_add(model, draft, "local variables stay uninitialised", true));
    draft->targets.count = 0;
    Pb__CollectionDef__NodeList tables = collected_nodes(meta_graph, "table_initializer");
    for (size_t i = 0; i < tables.n_value; i++) TRY(target_if_present(model, draft, tables.value[i]));
    return startup_add(model, draft, "tables stay uninitialised", true);
}

gdbg_status *meta_graph_add_initialisers(struct model *model, const Pb__MetaGraphDef *meta_graph, const char *folder) {
    SCOPED(startup_draft) draft = {0};
    if (folder) TRY(feed_assets(model, &draft, meta_graph, folder));
    const char *name = folder ? init_op_name(meta_graph) : NULL;
    if (!name) return add_local_initialisers(model, &draft, meta_graph);
    const struct node *node = NULL;
    TRY(status_prefix(model_find_node(model, name, &node), "its init op"));
    TRY(VEC_PUSH(&draft.targets, node));
    return startup_add(model, &draft, "running the SavedModel's init op", false);
}
