// Finds choices that a graph accepts by trying them: a greedy search for whatever lets a run get further.
#include "src/job/choices.h"
#include "src/job/graph_hints.h"

enum {
    MOST_HINTS = 12,
    MOST_RANK = 5,
    MOST_ELEMENTS = 1 << 22, // of a made-up feed
    // The search stops once its runs have made this many elements, with each node counting as NODE_WORK more.
    WORK_BUDGET = 1 << 29,
    NODE_WORK = 512,
};

struct fitting_attempt {
    bool failed;
    gdbg_code code; // if a node failed
    uint64_t position;
};

struct choice_search {
    struct job *job;
    struct session *session;
    struct session_snapshot *start;
    struct observer meter;
    int64_t budget;
    struct fitting_attempt best;
    // Dimensions of the inputs of the nodes that have failed since `best` last improved. One is probably wanted.
    int64_t hints[MOST_HINTS];
    size_t hint_count;
};

static gdbg_status *count_work(void *context, const struct execution *execution, bool *pause) {
    struct choice_search *search = context;
    search->budget -= NODE_WORK;
    for (int i = 0; i < execution->node->output_count; i++)
        search->budget -= execution->outputs[i] ? (int64_t)execution->outputs[i]->count : 0;
    *pause = search->budget <= 0;
    return NULL;
}

static void add_hint(struct choice_search *search, int64_t size) {
    for (size_t i = 0; i < search->hint_count; i++) {
        if (search->hints[i] == size) return;
    }
    if (size > 0 && search->hint_count < MOST_HINTS) search->hints[search->hint_count++] = size;
}

static void gather_hints(struct choice_search *search, const struct run *run) {
    const struct node *node = run_next_node(run);
    if (search->best.failed && run_position(run) == search->best.position) return; // it would echo our own guess
    if (run_position(run) > search->best.position) search->hint_count = 0;
    for (int i = node ? node->input_count : 0; i-- > 0;) {
        const gdbg_tensor *input = run_input(run, i) ? run_dereference(run, run_input(run, i)) : NULL;
        for (int axis = 0; input && axis < input->shape.rank; axis++) add_hint(search, input->shape.dims[axis]);
    }
}

// A run that is cut short, by the budget or by Ctrl-C, ends the search and counts as failed at the start.
static gdbg_status *try_job(struct choice_search *search, struct fitting_attempt *out) {
    *out = (struct fitting_attempt){.failed = true};
    struct job *job = search->job;
    AUTO(run) run = NULL;
    if (!status_ok(job_plan(job, search->session, NULL)) || !status_ok(job_start_run(job, 1, &run))) return NULL;
    struct kernel_env *env = session_env(search->session);
    enum run_state state = RUN_PAUSED;
    env->replaying = true;
    AUTO(gdbg_status) error = session_resume(search->session, run, &search->meter, &state);
    env->replaying = false;
    if (error) {
        out->code = error->code;
        out->position = run_position(run);
        gather_hints(search, run);
    }
    out->failed = error || state != RUN_FINISHED;
    if (!error && out->failed) search->budget = 0;
    return session_restore(search->session, search->start);
}

static bool goes_on(const struct choice_search *search) { return search->best.failed && search->budget > 0; }

// Keeps the shape if the run gets further with it.
static gdbg_status *try_shape(struct choice_search *search, struct edge tensor, const struct shape *shape, bool *kept) {
    struct shape before = job_find_feed(search->job, tensor)->value->shape;
    size_t count = 0;
    if (*kept || !goes_on(search) || shape_equal(shape, &before) || !status_ok(shape_count(shape, &count)) ||
        count > MOST_ELEMENTS)
        return NULL;
    search->budget -= (int64_t)count;
    TRY(job_make_up_feed(search->job, tensor, shape));
    struct fitting_attempt attempt;
    TRY(try_job(search, &attempt));
    *kept = !attempt.failed || attempt.position > search->best.position;
    if (*kept) search->best = attempt;
    return *kept ? NULL : job_make_up_feed(search->job, tensor, &before);
}

static bool is_open(const struct shape *known, int axis) { return known->rank < 0 || known->dims[axis] < 0; }

// Tries `size` on each open axis, from the last, and on each two neighbours, which may be a picture's sides.
static gdbg_status *try_size(struct choice_search *search, struct edge tensor, int64_t size, bool *kept) {
    const struct shape known = implied_shape(tensor), now = job_find_feed(search->job, tensor)->value->shape;
    for (int axis = now.rank; axis-- > 0;) {
        if (!is_open(&known, axis)) continue;
        struct shape shape = now;
        shape.dims[axis] = size;
        TRY(try_shape(search, tensor, &shape, kept));
        if (axis == 0 || !is_open(&known, axis - 1)) continue;
        shape.dims[axis - 1] = size;
        TRY(try_shape(search, tensor, &shape, kept));
    }
    return NULL;
}

// A node that wants another rank often wants a certain depth too, and gets no further with only one of the two.
static gdbg_status *try_rank(struct choice_search *search, struct edge tensor, int rank, int64_t rows, bool *kept) {
    struct shape shape = {rank, {rows}};
    for (int axis = 1; axis < rank; axis++) shape.dims[axis] = PLAUSIBLE_SIZE;
    TRY(try_shape(search, tensor, &shape, kept));
    for (size_t i = 0; rank > 1 && i < search->hint_count; i++) {
        shape.dims[rank - 1] = search->hints[i];
        TRY(try_shape(search, tensor, &shape, kept));
    }
    return NULL;
}

static gdbg_status *try_hints(struct choice_search *search, struct edge tensor, bool *kept) {
    for (size_t i = 0; i < search->hint_count; i++) {
        if (search->hints[i] > 1) TRY(try_size(search, tensor, search->hints[i], kept)); // 1 is among the usual sizes
    }
    return NULL;
}

static gdbg_status *try_ranks(struct choice_search *search, struct edge tensor, bool *kept) {
    for (int rank = 1; implied_shape(tensor).rank < 0 && rank <= MOST_RANK; rank++) {
        TRY(try_rank(search, tensor, rank, 1, kept));
        TRY(try_rank(search, tensor, rank, PLAUSIBLE_SIZE, kept));
    }
    return NULL;
}

static gdbg_status *try_usual_sizes(struct choice_search *search, struct edge tensor, bool *kept) {
    static const int64_t sizes[] = {1, 28, 64, 128, 224, 256, 299, 8, 1024, 16000};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) TRY(try_size(search, tensor, sizes[i], kept));
    return NULL;
}

static gdbg_status *fit_shapes(struct choice_search *search) {
    // The likeliest first.
    static gdbg_status *(*const ways[])(struct choice_search *, struct edge, bool *) = {try_hints, try_ranks,
                                                                                        try_usual_sizes};
    for (size_t way = 0; way < ARRAY_SIZE(ways) && goes_on(search);) {
        bool kept = false;
        for (size_t i = 0; i < search->job->feeds.count && !kept; i++) {
            const struct feed *feed = &search->job->feeds.items[i];
            if (feed->made_up) TRY(ways[way](search, feed->tensor, &kept));
        }
        way = kept ? 0 : way + 1;
    }
    return NULL;
}

// Loose ends of a graph may exclude each other, or lead nowhere. Keeps those that run together, preferring later ones.
static gdbg_status *fit_outputs(struct choice_search *search) {
    struct job *job = search->job;
    AUTO_FREE edge_list all = job->fetches;
    job->fetches = (edge_list){0};
    TRY(VEC_RESERVE(&job->fetches, all.count));
    for (size_t i = all.count; i-- > 0 && search->budget > 0;) {
        job->fetches.items[job->fetches.count++] = all.items[i];
        plan_free(STEAL(job->plan));
        struct fitting_attempt attempt;
        TRY(try_job(search, &attempt));
        job->fetches.count -= attempt.failed;
    }
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (!job->fetches.count || edge_list_has(&job->fetches, all.items[i])) all.items[count++] = all.items[i];
    }
    memory_copy(job->fetches.items, all.items, count * sizeof *all.items);
    job->fetches.count = count;
    return NULL;
}

// An open first dimension is taken for the batch, for which 1 will do.
static bool has_guessed_shape(const struct job *job) {
    for (size_t i = 0; i < job->feeds.count; i++) {
        struct shape known = implied_shape(job->feeds.items[i].tensor);
        if (known.rank > 0) known.dims[0] = 1;
        if (job->feeds.items[i].made_up && !shape_is_known(&known)) return true;
    }
    return false;
}

gdbg_status *job_fit_choices(struct job *job, struct session *session) {
    const struct model *model = session_model(session);
    bool has_loose_ends = job->outputs_chosen && job->fetches.count > 1 && !model->signature && !model->outputs.count;
    if (!has_loose_ends && !has_guessed_shape(job)) return NULL;
    AUTO_FREE uint8_t *watches = NULL;
    TRY(NEW(watches, model->nodes.count));
    memset(watches, WATCH_AFTER, model->nodes.count);
    AUTO(session_snapshot) start = NULL;
    TRY(session_snapshot(session, &start));
    struct choice_search search = {job, session, start, {watches, NULL, count_work, &search}, WORK_BUDGET};
    struct fitting_attempt first;
    TRY(try_job(&search, &first));
    search.best = first;
    if (search.best.code != GDBG_INVALID_ARGUMENT) search.budget = 0; // not for want of a better choice
    TRY(fit_shapes(&search));
    if (has_loose_ends && goes_on(&search)) TRY(fit_outputs(&search));
    plan_free(STEAL(job->plan)); // so that its warnings are given when it is made for the user
    return NULL;
}
