#include "runtime/rewrite/embed.h"

#include "runtime/import/startup.h"
#include "runtime/rewrite/edit.h"
#include "runtime/state/variable.h"

static gdbg_status *add_beside(struct model_edit *edit, const struct node *variable, const char *suffix, const char *op,
                               const struct edge *inputs, int input_count, struct node **out) {
    SCOPED(text) wanted = {0};
    const char *name = NULL;
    text_printf(&wanted, "%s/%s", variable->name, suffix);
    TRY(text_status(&wanted));
    TRY(edit_new_name(edit, variable->graph, wanted.data, &name));
    return edit_add_node(edit, variable, name, op, inputs, input_count, out);
}

static gdbg_status *add_assignment(struct model_edit *edit, struct stored_variable stored, node_list *targets) {
    struct model *model = edit->model;
    const int64_t dtype = stored.value->dtype;
    bool is_resource = node_is_resource_variable(stored.node);
    struct node *constant = NULL, *assignment = NULL;
    TRY(tensor_fetch(stored.value));
    TRY(add_beside(edit, stored.node, "stored_value", "Const", NULL, 0, &constant));
    constant->outputs[0].dtype = stored.value->dtype;
    TRY(node_set_attr(model, constant, "dtype", ATTR_TYPE, &dtype));
    TRY(node_set_attr(model, constant, "value", ATTR_TENSOR, &(struct literal){stored.value->shape, stored.value}));
    TRY(add_beside(edit, stored.node, "take_stored_value", is_resource ? "AssignVariableOp" : "Assign",
                   (struct edge[]){{stored.node}, {constant}}, 2, &assignment));
    assignment->input_ports[0] = assignment->outputs[0] = stored.node->outputs[0];
    assignment->output_count = !is_resource;
    TRY(node_set_attr(model, assignment, is_resource ? "dtype" : "T", ATTR_TYPE, &dtype));
    if (!is_resource) TRY(node_set_attr(model, assignment, "validate_shape", ATTR_BOOL, &(int64_t){false}));
    return VEC_PUSH(targets, assignment);
}

static gdbg_status *take_startup_runs(struct model *model, node_list *targets, struct startup_draft *draft) {
    for (size_t i = 0; i < model->startup_runs.count; i++) {
        const struct startup_run *run = &model->startup_runs.items[i];
        for (size_t k = 0; k < run->target_count; k++) TRY(VEC_PUSH(targets, run->targets[k]));
        for (size_t k = 0; k < run->feed_count; k++) {
            if (edge_list_has(&(edge_list){draft->feeds.items, draft->feeds.count}, run->feeds[k])) continue;
            TRY(VEC_PUSH(&draft->feeds, run->feeds[k]));
            TRY(VEC_PUSH(&draft->values, run->values[k]));
        }
    }
    model->startup_runs.count = 0;
    return NULL;
}

gdbg_status *model_embed_variables(struct model *model) {
    SCOPED(model_edit) edit = {model};
    SCOPED(startup_draft) draft = {0};
    AUTO_FREE node_list targets = {0};
    const struct node *last = model->main.nodes.count ? model->main.nodes.items[model->main.nodes.count - 1] : NULL;
    for (size_t i = 0; i < model->stored_variables.count; i++)
        TRY(add_assignment(&edit, model->stored_variables.items[i], &targets));
    model->stored_variables.count = 0;
    TRY(take_startup_runs(model, &targets, &draft));
    if (!targets.count || !last) return NULL;
    const char *name = NULL;
    struct node *all = NULL;
    TRY(edit_new_name(&edit, &model->main, "start_up", &name));
    TRY(edit_add_node(&edit, last, name, "NoOp", NULL, 0, &all));
    all->output_count = 0;
    all->control_count = (int)targets.count;
    TRY(ALLOCATED(all->controls = arena_copy(&model->arena, targets.items, targets.count, sizeof *all->controls)));
    TRY(VEC_PUSH(&draft.targets, all));
    TRY(edit_finish(&edit));
    return startup_add(model, &draft, "starting up", false);
}
