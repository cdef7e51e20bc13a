#include "runtime/import/signatures.h"

#include "runtime/codecs/tensor_proto.h"
#include "runtime/graph/names.h"

static const char internal_prefix[] = "__saved_model_", init_key[] = "__saved_model_init_op";

typedef VEC(struct binding) binding_list;

static gdbg_status *bind_name(struct model *model, const char *key, const char *name, const Pb__TensorShapeProto *shape,
                              binding_list *out) {
    TRY(ALLOCATED(key));
    struct binding binding = {.key = key, .shape.rank = SHAPE_UNKNOWN};
    TRY(model_find_tensor(model, name, &binding.tensor));
    if (shape) TRY(shape_proto_convert(shape, &binding.shape));
    return VEC_PUSH(out, binding);
}

// A sparse or ragged tensor is several, and each gets a key of its own: "x/indices", "y/0".
static gdbg_status *bind(struct model *model, const char *key, const Pb__TensorInfo *info, binding_list *out) {
    struct arena *arena = &model->arena;
    TRY(ALLOCATED(key));
    if (!info) return INVALID("'%s' names no tensor", key);
    if (info->coo_sparse) {
        const Pb__TensorInfo__CooSparse *sparse = info->coo_sparse;
        TRY(bind_name(model, arena_printf(arena, "%s/indices", key), sparse->indices_tensor_name, NULL, out));
        TRY(bind_name(model, arena_printf(arena, "%s/values", key), sparse->values_tensor_name, NULL, out));
        return bind_name(model, arena_printf(arena, "%s/dense_shape", key), sparse->dense_shape_tensor_name, NULL, out);
    }
    if (!info->composite_tensor) return bind_name(model, key, info->name, info->tensor_shape, out);
    for (size_t i = 0; i < info->composite_tensor->n_components; i++) {
        TRY(bind(model, arena_printf(arena, "%s/%zu", key, i), info->composite_tensor->components[i], out));
    }
    return NULL;
}

// Of a map's entries with one key the last counts, so they are visited from the end.
static gdbg_status *first_visit(struct strmap *seen, const char *key, bool *first) {
    *first = !strmap_get(seen, bytes_of(key));
    return strmap_put(seen, bytes_of(key), seen);
}

struct binder {
    binding_list bindings;
    struct strmap seen;
};

static void binder_free(struct binder *binder) {
    free(binder->bindings.items);
    strmap_free(&binder->seen);
}

static gdbg_status *binder_add(struct model *model, struct binder *binder, const char *key,
                               const Pb__TensorInfo *info) {
    bool first = false;
    TRY(first_visit(&binder->seen, key, &first));
    return first ? bind(model, arena_string(&model->arena, bytes_of(key)), info, &binder->bindings) : NULL;
}

// Both bindings and signatures start with their key.
static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static gdbg_status *binder_finish(struct model *model, struct binder *binder, struct binding **out, size_t *count) {
    *count = binder->bindings.count;
    TRY(ALLOCATED(*out = arena_copy(&model->arena, binder->bindings.items, *count, sizeof **out)));
    qsort(*out, *count, sizeof **out, compare_keys);
    return NULL;
}

static gdbg_status *import_signature(struct model *model, const char *key, const Pb__SignatureDef *def) {
    SCOPED(binder) inputs = {0};
    SCOPED(binder) outputs = {0};
    for (size_t i = def->n_inputs; i--;) TRY(binder_add(model, &inputs, def->inputs[i]->key, def->inputs[i]->value));
    for (size_t i = def->n_outputs; i--;)
        TRY(binder_add(model, &outputs, def->outputs[i]->key, def->outputs[i]->value));
    struct signature signature = {arena_string(&model->arena, bytes_of(key))};
    TRY(ALLOCATED(signature.key));
    TRY(binder_finish(model, &inputs, &signature.inputs, &signature.input_count));
    TRY(binder_finish(model, &outputs, &signature.outputs, &signature.output_count));
    return VEC_PUSH(&model->signatures, signature);
}

gdbg_status *signatures_import(struct model *model, const Pb__MetaGraphDef *meta_graph) {
    SCOPED(strmap) seen = {0};
    for (size_t i = meta_graph->n_signature_def; i--;) {
        const Pb__MetaGraphDef__SignatureDefEntry *entry = meta_graph->signature_def[i];
        bool first = false;
        TRY(first_visit(&seen, entry->key, &first));
        if (!first || !entry->value || bytes_start_with(bytes_of(entry->key), bytes_of(internal_prefix))) continue;
        AUTO(gdbg_status) failure = import_signature(model, entry->key, entry->value);
        if (failure && failure->code == GDBG_RESOURCE_EXHAUSTED) return STEAL(failure);
        if (failure) TRY(model_add_notice(model, "the signature '%s' is left out: %s", entry->key, failure->message));
    }
    size_t count = model->signatures.count;
    if (count) qsort(model->signatures.items, count, sizeof *model->signatures.items, compare_keys);
    return NULL;
}

const char *signatures_init_op(const Pb__MetaGraphDef *meta_graph) {
    for (size_t i = meta_graph->n_signature_def; i--;) {
        const Pb__SignatureDef *def = meta_graph->signature_def[i]->value;
        if (strcmp(meta_graph->signature_def[i]->key, init_key) != 0) continue;
        return def && def->n_outputs && def->outputs[0]->value ? def->outputs[0]->value->name : NULL;
    }
    return NULL;
}

static gdbg_status *no_such_signature(const struct model *model, const char *key) {
    SCOPED(text) keys = {0};
    struct suggestions near = {.wanted = bytes_of(key)};
    for (size_t i = 0; i < model->signatures.count; i++) {
        text_printf(&keys, "%s%s", i ? ", " : "", model->signatures.items[i].key);
        suggestions_offer(&near, model->signatures.items[i].key);
    }
    return suggestions_attach(&near, status_new(GDBG_NOT_FOUND, "there is no signature '%s'; the model has %s", key,
                                                keys.size ? keys.data : "none"));
}

gdbg_status *signatures_choose(struct model *model, const char *key) {
    for (size_t i = 0; i < model->signatures.count; i++) {
        const struct signature *signature = &model->signatures.items[i];
        if (strcmp(signature->key, key ? key : "serving_default") == 0 || (!key && i == 0))
            model->signature = signature;
    }
    return key && !model->signature ? no_such_signature(model, key) : NULL;
}
