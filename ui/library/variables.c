// The public calls on a session's variables.
#include "runtime/graph/names.h"
#include "runtime/state/variable.h"
#include "ui/library/api_entry.h"
#include "ui/library/engine.h"

static struct store *store_of(const gdbg_session *session) { return session_env(session->engine->session)->store; }

static gdbg_status *find_variable(const gdbg_session *session, const char *name, const struct node **node,
                                  resource_id *id) {
    TRY(model_find_node(session->engine->graph.model, name, node));
    if (!node_is_variable(*node)) return INVALID("'%s' is no variable: its op is %s", name, (*node)->op->name);
    if ((*node)->defect) return INVALID("'%s': %s", name, (*node)->defect);
    return variable_slot(store_of(session), *node, id);
}

gdbg_status *gdbg_session_get_variable(gdbg_session *session, const char *name, gdbg_tensor **out) {
    REQUIRE_SESSION(session);
    REQUIRE(name);
    REQUIRE(out);
    SCOPED(api_entry) api = api_enter();
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(session->engine, &caller, &turn));
    const struct node *node = NULL;
    resource_id id = 0;
    TRY(find_variable(session, name, &node, &id));
    *out = tensor_retain(variable_peek(store_of(session), id));
    return NULL;
}

gdbg_status *gdbg_session_set_variable(gdbg_session *session, const char *name, const gdbg_tensor *value) {
    REQUIRE_SESSION(session);
    REQUIRE(name);
    REQUIRE(value);
    SCOPED(api_entry) api = api_enter();
    struct caller caller = {0};
    SCOPED(turn) turn = {0};
    TRY(engine_take(session->engine, &caller, &turn));
    const struct node *node = NULL;
    resource_id id = 0;
    TRY(find_variable(session, name, &node, &id));
    enum dtype dtype = attr_type(node, "dtype");
    if (dtype != value->dtype)
        return INVALID("'%s' is %s, and the value is %s", name, dtype_name(dtype), dtype_name(value->dtype));
    return variable_assign(store_of(session), id, (gdbg_tensor *)value);
}
