#include "runtime/import/startup.h"

void startup_draft_free(struct startup_draft *draft) {
    free(draft->targets.items);
    free(draft->feeds.items);
    free(draft->values.items);
}

gdbg_status *startup_feed_path(struct model *model, struct startup_draft *draft, struct edge tensor, const char *path) {
    if (edge_dtype(tensor) != DT_STRING) {
        return INVALID("'%s' should take the path %s, but is %s", tensor.node->name, path,
                       dtype_name(edge_dtype(tensor)));
    }
    for (size_t i = 0; i < draft->feeds.count; i++) {
        if (edge_equal(draft->feeds.items[i], tensor)) return NULL;
    }
    gdbg_tensor *value = NULL;
    TRY(tensor_from(DT_STRING, SCALAR_SHAPE, (struct bytes[]){bytes_of(path)}, &value));
    TRY(model_keep_tensor(model, value));
    TRY(VEC_PUSH(&draft->feeds, tensor));
    return VEC_PUSH(&draft->values, value);
}

gdbg_status *startup_add(struct model *model, const struct startup_draft *draft, const char *purpose, bool optional) {
    if (!draft->targets.count) return NULL;
    struct arena *arena = &model->arena;
    struct startup_run run = {
        .purpose = arena_printf(arena, "%s: %s", model->path, purpose),
        .targets = arena_copy(arena, draft->targets.items, draft->targets.count, sizeof *run.targets),
        .feeds = arena_copy(arena, draft->feeds.items, draft->feeds.count, sizeof *run.feeds),
        .values = arena_copy(arena, draft->values.items, draft->values.count, sizeof *run.values),
        .target_count = draft->targets.count,
        .feed_count = draft->feeds.count,
        .optional = optional,
    };
    TRY(ALLOCATED(run.purpose && run.targets && run.feeds && run.values));
    return VEC_PUSH(&model->startup_runs, run);
}
