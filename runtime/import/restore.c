#include "runtime/import/restore.h"

#include "runtime/checkpoint/wiring.h"
#include "runtime/import/startup.h"
#include "runtime/state/variable.h"

struct restorer {
    struct model *model;
    const struct restore_options *options;
    struct checkpoint *checkpoint;
    saver_link_list links;
    bool *restored; // by node id
};

static void restorer_free(struct restorer *restorer) {
    checkpoint_close(restorer->checkpoint);
    free(restorer->links.items);
    free(restorer->restored);
}

bool restore_has_variables(const struct model *model) {
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        if (node_is_variable(model->main.nodes.items[i])) return true;
    }
    return false;
}

static gdbg_status *check_shape(const struct restorer *restorer, const struct saver_link *link,
                                const struct shape *stored) {
    const struct shape *declared = attr_shape(link->variable, "shape");
    // The oldest op writes an unknown shape as a scalar's.
    bool may_be_unknown = declared->rank == 0 && strcmp(link->variable->op->name, "Variable") == 0;
    if (may_be_unknown || shape_compatible(declared, stored)) return NULL;
    gdbg_status *status =
        INVALID("%s: tensor '%.*s' has shape %s, but the variable '%s' has shape %s", restorer->options->prefix,
                BYTES_ARGS(link->request.key), SHAPE_TEXT(stored), link->variable->name, SHAPE_TEXT(declared));
    return status_certain(status_detail(status, STATUS_NODE, link->variable->name));
}

static gdbg_status *probe(const struct restorer *restorer, const struct saver_link *link, bool may_lack,
                          bool *readable) {
    struct shape stored = {0};
    AUTO(gdbg_status) failure = checkpoint_probe(restorer->checkpoint, &link->request, &stored);
    *readable = !failure;
    if (!failure) return link->variable ? check_shape(restorer, link, &stored) : NULL;
    return failure->code == GDBG_UNIMPLEMENTED || (failure->code == GDBG_NOT_FOUND && may_lack) ? NULL : STEAL(failure);
}

// Through the saver

static gdbg_status *probe_saver(const struct restorer *restorer, bool *can_run) {
    *can_run = true;
    for (size_t i = 0; i < restorer->links.count; i++) {
        bool readable = false;
        TRY(probe(restorer, &restorer->links.items[i], restorer->options->may_lack_keys, &readable));
        *can_run &= readable;
    }
    return NULL;
}

static gdbg_status *run_saver(const struct restorer *restorer) {
    struct model *model = restorer->model;
    const struct restore_options *options = restorer->options;
    for (size_t i = 0; i < restorer->links.count; i++) {
        const struct node *variable = restorer->links.items[i].variable;
        if (variable) TRY(VEC_PUSH(&model->restored_variables, variable));
    }
    SCOPED(startup_draft) draft = {0};
    TRY(VEC_PUSH(&draft.targets, model->restore_op));
    TRY(startup_feed_path(model, &draft, options->path_input, options->prefix));
    return startup_add(model, &draft, "restoring the checkpoint", false);
}

// Directly

static gdbg_status *store_variable(struct restorer *restorer, const struct saver_link *link) {
    bool *restored = &restorer->restored[link->variable->id];
    if (*restored) return NULL;
    TRY(probe(restorer, link, true, restored));
    if (!*restored) return NULL;
    struct stored_variable stored = {link->variable};
    TRY(checkpoint_read(restorer->checkpoint, &link->request, &stored.value));
    TRY(model_keep_tensor(restorer->model, stored.value));
    TRY(VEC_PUSH(&restorer->model->restored_variables, link->variable));
    return VEC_PUSH(&restorer->model->stored_variables, stored);
}

static gdbg_status *store_by_name(struct restorer *restorer, const struct node *variable) {
    struct saver_link link = {{.key = bytes_of(variable->name), .dtype = attr_type(variable, "dtype")}, variable};
    TRY(store_variable(restorer, &link));
    link.request.key = attr_string(variable, "shared_name");
    return store_variable(restorer, &link);
}

static gdbg_status *report_lacking(struct model *model, const struct node *first, size_t count) {
    if (!model->stored_variables.count) {
        return status_new(GDBG_NOT_FOUND, "%s: the checkpoint has none of the model's variables, such as '%s'",
                          model->checkpoint, first->name);
    }
    return model_add_notice(model, "%s lacks %zu of the model's variables, so those are not restored: '%s'%s",
                            model->checkpoint, count, first->name, count > 1 ? ", ..." : "");
}

// A saver stores a mutable table as NAME-keys and NAME-values, and only running it can put them back.
static gdbg_status *report_table(struct model *model, struct bytes key) {
    struct bytes suffix = bytes_of("-keys");
    if (key.size <= suffix.size) return NULL;
    struct bytes name = {key.data, key.size - suffix.size};
    if (!bytes_equal((struct bytes){key.data + name.size, suffix.size}, suffix)) return NULL;
    return model_add_notice(model, "only variables are restored, so the table '%.*s' stays empty", BYTES_ARGS(name));
}

static gdbg_status *store_variables(struct restorer *restorer) {
    struct model *model = restorer->model;
    TRY(NEW(restorer->restored, model->nodes.count));
    for (size_t i = 0; i < restorer->links.count; i++) {
        const struct saver_link *link = &restorer->links.items[i];
        TRY(link->variable ? store_variable(restorer, link) : report_table(model, link->request.key));
    }
    const struct node *first_lacking = NULL;
    size_t lacking = 0;
    for (size_t i = 0; i < model->main.nodes.count; i++) {
        const struct node *node = model->main.nodes.items[i];
        if (!node_is_variable(node)) continue;
        TRY(store_by_name(restorer, node));
        if (!restorer->restored[node->id] && lacking++ == 0) first_lacking = node;
    }
    return first_lacking ? report_lacking(model, first_lacking, lacking) : NULL;
}

// They are read at once, since the checkpoint may be gone when they are saved. Damage is for restoring to report.
static gdbg_status *keep_extras(struct restorer *restorer) {
    SCOPED(strmap) taken = {0};
    for (size_t i = 0; i < restorer->links.count; i++) {
        struct saver_link *link = &restorer->links.items[i];
        bool is_extra = !link->variable && !link->table && !strmap_get(&taken, link->request.key);
        if (link->variable) TRY(strmap_put(&taken, link->request.key, link));
        if (!is_extra) continue;
        struct checkpoint_extra extra = {link->request.key, link->request.slice};
        AUTO(gdbg_status) failure = checkpoint_read(restorer->checkpoint, &link->request, &extra.value);
        if (failure && (failure->code == GDBG_RESOURCE_EXHAUSTED || failure->code == GDBG_CANCELLED))
            return STEAL(failure);
        if (failure) continue;
        TRY(model_keep_tensor(restorer->model, extra.value));
        TRY(VEC_PUSH(&restorer->model->checkpoint_extras, extra));
    }
    return NULL;
}

// An iterator is saved as a variant under NAME_STATE, in a form that is private to TensorFlow's build.
static gdbg_status *report_iterators(const struct restorer *restorer) {
    const struct bytes suffix = bytes_of("_STATE");
    AUTO_FREE checkpoint_key_list keys = {0};
    if (!status_ok(checkpoint_list_keys(restorer->checkpoint, &keys))) return NULL; // damage is for restoring to report
    for (const struct bytes *key = keys.items; key && key < keys.items + keys.count; key++) {
        if (key->size <= suffix.size ||
            !bytes_equal((struct bytes){key->data + key->size - suffix.size, suffix.size}, suffix)) {
            continue;
        }
        AUTO(gdbg_status) failure = checkpoint_probe(
            restorer->checkpoint, &(struct checkpoint_request){*key, .dtype = DT_VARIANT}, &(struct shape){0});
        if (failure && failure->code != GDBG_UNIMPLEMENTED) continue;
        TRY(model_add_notice(restorer->model,
                             "%s holds the position of an iterator ('%.*s'), which gdbg cannot restore: its data "
                             "start again from the beginning",
                             restorer->options->prefix, BYTES_ARGS(*key)));
    }
    return NULL;
}

gdbg_status *restore_arrange(struct model *model, const struct restore_options *options) {
    SCOPED(restorer) restorer = {model, options};
    TRY(checkpoint_open(options->prefix, &restorer.checkpoint));
    TRY(checkpoint_note_files(restorer.checkpoint, &model->files));
    if (!model->restore_op && !restore_has_variables(model)) {
        return model_add_notice(model, "%s has no variables, so %s is not used", model->path, options->prefix);
    }
    TRY(ALLOCATED(model->checkpoint = arena_string(&model->arena, bytes_of(options->prefix))));
    TRY(report_iterators(&restorer));
    TRY(saver_links(model, &restorer.links));
    bool saver_can_run = false;
    if (model->restore_op) TRY(probe_saver(&restorer, &saver_can_run));
    TRY(keep_extras(&restorer));
    return saver_can_run ? run_saver(&restorer) : store_variables(&restorer);
}
