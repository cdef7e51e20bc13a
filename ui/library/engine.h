// A model and its session, as the program's threads share them. A wrapper and the session inside it have one engine.
#pragma once

#include "src/watch/profile.h"
#include "ui/library/forks.h"
#include "ui/library/session_lock.h"
#include "ui/library/values.h"

// Reading the graph does not wait for the session lock, so that callbacks may do it.
struct gdbg_graph {
    struct model *model;
};

// Held to read any graph's lists without the session lock, and to change them.
void graphs_lock(void);
void graphs_unlock(void);

struct engine {
    struct session_lock lock;
    struct gdbg_graph graph;
    unsigned generation;          // of the process that made it
    gdbg_session_options options; // without its strings

    // For whoever has the session lock.
    struct session *session;
    const struct notifier *notifier; // hears Print ops too, while a front end is debugging a run
    uint64_t events;                 // what can end a wait, other than a change to the store
    bool is_wrapped;
    struct strmap plans_by_key;
    VEC(struct plan *) plans;
    struct arena keys;
};

struct gdbg_session {
    struct engine *engine;
    struct wrapper *wrapper; // NULL for a plain session, which owns the engine
};

// For a public call's argument `session`.
#define REQUIRE_SESSION(session) \
    REQUIRE(session);            \
    TRY(expect_not_inherited((session)->engine->generation, "session"))

// Takes over the model.
MUST_USE gdbg_status *engine_new(struct model *model, const gdbg_session_options *options, struct engine **out);
void engine_free(struct engine *engine);
DEFINE_AUTO(engine, engine_free)

// Passes a Print op's words, or with no node a remark, to on_message.
void engine_tell(const struct engine *engine, const struct node *node, struct bytes text);

// Having the session lock: `SCOPED(turn) turn = {0}; TRY(engine_take(engine, &caller, &turn));`
struct turn {
    struct engine *engine;
};
// Fails if the session is closed.
MUST_USE gdbg_status *engine_take(struct engine *engine, struct caller *caller, struct turn *turn);
// The same for a call that has begun, and has to be seen to its end.
MUST_USE gdbg_status *engine_retake(struct engine *engine, struct caller *caller, struct turn *turn);
void turn_free(struct turn *turn);

// The rest need the session lock.

// For session_lock_give.
uint64_t engine_state(const struct engine *engine);

// Waits as session_lock_await does. Fails if the caller should give up, with what `deadlock` says of where it waits.
MUST_USE gdbg_status *engine_wait(struct engine *engine, struct caller *caller, const gdbg_status *deadlock,
                                  const atomic_int *also);

// A request with its names looked up.
struct resolved {
    struct run_request request;
    edge_list feeds, fetches;
    node_list targets;
};
MUST_USE gdbg_status *engine_resolve(const struct engine *engine, const gdbg_request *request, struct resolved *out);
void resolved_free(struct resolved *resolved);

// The plan lasts as long as the engine.
MUST_USE gdbg_status *engine_plan(struct engine *engine, const struct run_request *request, struct plan **out);
