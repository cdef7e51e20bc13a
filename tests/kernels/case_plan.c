#include "tests/kernels/case_plan.h"

#include "runtime/graph/names.h"

gdbg_status *step_plan_as_targets(struct session *session, const struct case_step *step, struct plan **out) {
    const struct model *model = session_model(session);
    AUTO_FREE edge_list feeds = {0};
    AUTO_FREE node_list targets = {0};
    for (size_t i = 0; i < step->fed.count; i++) {
        struct edge feed = {0};
        TRY(model_find_tensor(model, step->fed.items[i], &feed));
        TRY(VEC_PUSH(&feeds, feed));
    }
    for (size_t i = 0; i < step->wanted.count; i++) {
        const char *name = step->wanted.items[i].name;
        TRY(VEC_PUSH(&targets, graph_find(&model->main, bytes_of(name + (*name == '^'))).node));
    }
    struct run_request request = {
        .feeds = feeds.items, .feed_count = feeds.count, .targets = targets.items, .target_count = targets.count};
    return session_plan(session, &request, out);
}
