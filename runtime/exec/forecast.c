#include "runtime/exec/forecast.h"

#include "runtime/graph/node_traits.h"
#include "runtime/state/file_log.h"

enum {
    CALLS_PER_THREAD = 16, // in one forecast
    DEEPEST_CALLEE = 8,
    MOST_CALLS_PASSED = 256, // before trying again, after forecasts that came to nothing
};

struct forecast {
    bool is_impure;
    struct tensor_vector arguments; // of each call in turn
    VEC(struct run *) calls;        // finished; NULL for one that failed
    size_t next;
    size_t pause, paused; // calls for which to make no forecast; how many have passed
};

static void forecast_clear(struct forecast *forecast) {
    while (forecast->calls.count) run_free(forecast->calls.items[--forecast->calls.count]);
    tensor_vector_free(&forecast->arguments);
    forecast->arguments = (struct tensor_vector){0};
    forecast->next = 0;
}

void forecast_free(struct forecast *forecast) {
    if (!forecast) return;
    forecast_clear(forecast);
    free(forecast->calls.items);
    free(forecast);
}

// An op that has state but no outputs and no effects is an assertion. A loop might not end for arguments that never
// come.
static bool is_pure(const struct step *step) {
    if (step->kind >= STEP_LOOP_BEGIN || (step_calls(step) && step->kind >= STEP_WHILE)) return false;
    if (step->kind != STEP_KERNEL) return true;
    for (int i = 0; i < step->input_count; i++) {
        if (dtype_kind(step->inputs[i].dtype) == KIND_OPAQUE) return false;
    }
    return !step_effects(step) && !(step->node->op->stateful && step->output_count) &&
           node_purpose(step->node) != PURPOSE_PYTHON;
}

// `watches` may be NULL. Purity is tested only if `for_purity`.
// NOLINTNEXTLINE(misc-no-recursion): limited by `depth`
static bool can_run_apart(const struct program *program, const uint8_t *watches, bool for_purity, int depth) {
    if (program->inner_feeds.count || program->inner_fetches.count) return false;
    for (const struct step *step = program->steps; step->kind != STEP_RETURN; step++) {
        if ((watches && watches[step->node->id]) || (for_purity && !is_pure(step))) return false;
        for (int i = 0; step_calls(step) && i < step->callees.count; i++) {
            if (depth == DEEPEST_CALLEE || !can_run_apart(step->callees.programs[i], watches, for_purity, depth + 1))
                return false;
        }
    }
    return true;
}

struct forecast_work {
    const struct plan *plan;
    const struct program *program;
    struct forecast *forecast;
    const atomic_bool *interrupt;
    atomic_bool reads_files;
};

// What a file holds may change before the call comes, so a function that turns out to read one is not pure.
static void run_calls(void *context, struct tile tile) {
    struct forecast_work *work = context;
    for (size_t i = tile.begin; i < tile.end; i++) {
        SCOPED(file_log) files = {0};
        struct kernel_env env = *work->plan->env;
        env.file_log = &files;
        env.pool = NULL;
        AUTO(run) run = NULL;
        enum run_state state = RUN_BLOCKED;
        gdbg_tensor *const *arguments = work->forecast->arguments.items + i * work->program->given_count;
        if (!status_ok(run_new_apart(work->plan, work->program, &env, arguments, &run))) continue;
        bool finished = status_ok(run_resume(run, NULL, work->interrupt, &state)) && state == RUN_FINISHED;
        if (!file_log_is_empty(&files))
            work->reads_files = true;
        else if (finished)
            work->forecast->calls.items[i] = STEAL(run);
    }
}

static gdbg_status *make_forecast(struct run *run, const struct call_request *request, struct forecast_work *work) {
    struct forecast *forecast = work->forecast;
    size_t most = CALLS_PER_THREAD * (size_t)thread_pool_size(run->plan->env->pool);
    TRY(tensor_vector_extend(&forecast->arguments, request->arguments, request->argument_count));
    TRY(request->foresee(&run->call, request->foresee_context, most - 1, &forecast->arguments));
    size_t count = forecast->arguments.count / request->argument_count;
    forecast->pause = count > 1 ? 0 : MIN(2 * forecast->pause + 1, MOST_CALLS_PASSED);
    forecast->paused = 0;
    while (count > 1 && forecast->calls.count < count) TRY(VEC_PUSH(&forecast->calls, NULL));
    parallel_for(run->plan->env->pool, forecast->calls.count, 1, run_calls, work);
    forecast->is_impure = work->reads_files;
    return NULL;
}

static bool is_next(const struct forecast *forecast, const struct call_request *request) {
    bool same = forecast->next < forecast->calls.count;
    for (size_t i = 0; same && i < request->argument_count; i++)
        same = tensor_identical(request->arguments[i],
                                forecast->arguments.items[forecast->next * request->argument_count + i]);
    return same;
}

static void take_results(struct run *run, const struct run *finished) {
    struct frame *frame = top_frame(run);
    const struct program *program = frame->program;
    for (int i = 0; i < program->slot_count; i++)
        tensor_replace(&frame_slots(run, frame)[i], tensor_retain(finished->slots.items[i]));
    frame->turn = frame->cursor = program->step_count - 1;
    run->position += finished->position;
    for (size_t i = 0; i < run->plan->programs.count; i++) {
        if (finished->furthest_iterations[i] >= 0)
            run->furthest_iterations[i] = MAX(run->furthest_iterations[i], frame->iteration);
    }
}

static struct forecast *forecast_of(const struct program *program) {
    if (!*program->forecast && (*program->forecast = memory_zeroed(1, sizeof(struct forecast))))
        (*program->forecast)->is_impure = !can_run_apart(program, NULL, true, 0);
    return *program->forecast;
}

void forecast_complete_call(struct run *run, const struct call_request *request, const atomic_bool *interrupt) {
    const struct program *program = top_frame(run)->program;
    const struct kernel_env *env = run->plan->env;
    if (env->device || thread_pool_size(env->pool) == 1 || run->pausing || request->argument_count == 0) return;
    struct forecast *forecast = forecast_of(program);
    if (!forecast || forecast->is_impure) return;
    if (run->observer && !can_run_apart(program, run->observer->watches, false, 0)) return;
    if (!is_next(forecast, request)) {
        forecast_clear(forecast);
        if (forecast->paused++ < forecast->pause) return;
        struct forecast_work work = {run->plan, program, forecast, interrupt};
        if (!status_ok(make_forecast(run, request, &work)) || forecast->calls.count == 0) {
            forecast_clear(forecast);
            return;
        }
    }
    AUTO(run) finished = STEAL(forecast->calls.items[forecast->next]);
    forecast->next++;
    if (finished) take_results(run, finished);
}
