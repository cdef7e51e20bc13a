#include "src/job/data_pass.h"

#include "runtime/graph/node_traits.h"
#include "runtime/kernels/data/iterator.h"
#include "runtime/kernels/queues/queue.h"
#include "runtime/kernels/queues/usage.h"

// A pipeline that gives nothing for so long is under a branch that is not taken.
enum { MOST_IDLE_RUNS = 1000 };

struct pass_stage {
    const struct node *queue;
    resource_id slot;
    size_t takers;  // the nodes that drain it
    bool is_source; // it is filled from no other queue

    // Of a queue that others fill. Once they have passed the epoch on, the runs that its runners had begun must end,
    // and then what it holds must leave.
    bool has_begun;
    uint64_t *runs_to_end; // by thread
    uint64_t last_element; // counting from 1; 0 until those runs have ended
};

struct pass_iterator {
    uint64_t first_pulls; // before the first run
    uint64_t news, idle_runs;
};

void data_pass_free(struct data_pass *pass) {
    free(pass->iterators.items);
    for (size_t i = 0; i < pass->stages.count; i++) free(pass->stages.items[i].runs_to_end);
    free(pass->stages.items);
}

// The pipeline

static bool drains_a_queue(const struct node *node) {
    return queue_role_of(node) & QUEUE_DRAINS && queue_used_by(node);
}

// The nodes that drain a queue on the way to those that fill `queue`.
static gdbg_status *find_takers(const struct session *session, const struct node *queue, node_list *takers) {
    AUTO_FREE bool *seen = NULL;
    TRY(NEW(seen, session_model(session)->nodes.count));
    AUTO_FREE node_list pending = {0};
    for (size_t i = 0; i < session_thread_count(session); i++) {
        struct thread_info thread = session_thread(session, i);
        if (thread.queue == queue) TRY(VEC_PUSH(&pending, thread.enqueue));
    }
    while (pending.count) {
        const struct node *node = pending.items[--pending.count];
        if (seen[node->id]) continue;
        seen[node->id] = true;
        if (drains_a_queue(node)) TRY(VEC_PUSH(takers, node));
        for (int i = 0; i < node->input_count; i++) TRY(VEC_PUSH(&pending, node->inputs[i].node));
        for (int i = 0; i < node->control_count; i++) TRY(VEC_PUSH(&pending, node->controls[i]));
    }
    return NULL;
}

static struct pass_stage *stage_of(const struct data_pass *pass, const struct node *queue) {
    for (size_t i = 0; i < pass->stages.count; i++) {
        if (pass->stages.items[i].queue == queue) return &pass->stages.items[i];
    }
    return NULL;
}

// Adds the queue that `taker` drains, after those that fill it. `met` has the queues that have been or are being added.
// NOLINTNEXTLINE(misc-no-recursion): once for each queue
static gdbg_status *add_stages(struct data_pass *pass, const struct node *taker, node_list *met) {
    const struct node *queue = queue_used_by(taker);
    if (!node_list_has(met, queue)) {
        TRY(VEC_PUSH(met, queue));
        AUTO_FREE node_list takers = {0};
        TRY(find_takers(pass->session, queue, &takers));
        for (size_t i = 0; i < takers.count; i++) TRY(add_stages(pass, takers.items[i], met));
        struct pass_stage added = {queue, .is_source = takers.count == 0};
        TRY(queue_slot(session_env(pass->session), queue, &added.slot));
        TRY(VEC_PUSH(&pass->stages, added));
        TRY(NEW(stage_of(pass, queue)->runs_to_end, session_thread_count(pass->session)));
    }
    struct pass_stage *stage = stage_of(pass, queue);
    if (!stage) return NULL; // it fills itself
    stage->takers++;
    return NULL;
}

gdbg_status *data_pass_init(struct data_pass *pass, struct session *session, const struct job *job) {
    pass->session = session;
    const struct store *store = session_env(session)->store;
    for (size_t i = 0; i < store_slot_count(store); i++) {
        const struct iterator *iterator = iterator_peek(store, store_id_at(store, i));
        TRY(VEC_PUSH(&pass->iterators, (struct pass_iterator){iterator ? iterator->pulls : 0}));
    }
    const struct model *model = session_model(session);
    AUTO_FREE node_list met = {0};
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        if (!plan_includes(job->plan, node) || !drains_a_queue(node)) continue;
        TRY(add_stages(pass, node, &met));
        pass->reads_records |= node_purpose(node) == PURPOSE_READ_RECORDS;
    }
    return NULL;
}

// Following the epoch

// Each run of a source's runner puts in one epoch. A taker has finished with an element only when it comes for the
// next, so with several of them that takes as many epochs.
static bool source_has_passed_on(const struct session *session, const struct pass_stage *stage,
                                 const struct queue *queue) {
    uint64_t epochs = 0;
    bool has_runner = false;
    for (size_t i = 0; i < session_thread_count(session); i++) {
        struct thread_info thread = session_thread(session, i);
        has_runner |= thread.queue == stage->queue;
        if (thread.queue == stage->queue) epochs += thread.completed_runs;
    }
    if (!has_runner) return !queue->closed; // a closed one ends the program when it is empty
    return epochs && queue_has_passed_on(queue, queue->entered / epochs * stage->takers + 1);
}

static bool stage_has_passed_on(const struct session *session, struct pass_stage *stage, const struct queue *queue) {
    bool runs_have_ended = true;
    for (size_t i = 0; i < session_thread_count(session); i++) {
        struct thread_info thread = session_thread(session, i);
        if (thread.queue != stage->queue || thread.state == THREAD_FINISHED) continue;
        if (!stage->has_begun) stage->runs_to_end[i] = thread.completed_runs + 1;
        runs_have_ended &= thread.completed_runs >= stage->runs_to_end[i];
    }
    stage->has_begun = true;
    if (runs_have_ended && !stage->last_element) stage->last_element = queue->entered;
    return runs_have_ended && queue_has_passed_on(queue, stage->last_element);
}

static const struct queue *queue_of(const struct data_pass *pass, size_t stage) {
    return queue_peek(session_env(pass->session)->store, pass->stages.items[stage].slot);
}

static bool is_moving(struct data_pass *pass) {
    uint64_t taken = 0;
    for (size_t i = 0; i < pass->stages.count; i++) {
        const struct queue *queue = queue_of(pass, i);
        if (queue) taken += queue->entered - queue_size(queue);
    }
    pass->idle_runs = taken == pass->taken ? pass->idle_runs + 1 : 0;
    pass->taken = taken;
    return pass->idle_runs < MOST_IDLE_RUNS || (pass->reads_records && taken);
}

// A number that changes for as long as elements of the first pass leave a source, or wait in a buffer.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the pipeline, which is limited
static uint64_t count_news(const struct cursor *cursor) {
    if (!cursor || cursor->spent) return 0;
    uint64_t news = cursor->inputs.count == 0 || cursor->at.held_news ? (uint64_t)cursor->at.given : 0;
    for (size_t i = 0; i < cursor->inputs.count; i++) news += count_news(cursor->inputs.items[i]);
    return news;
}

static bool advance_iterators(struct data_pass *pass) {
    const struct store *store = session_env(pass->session)->store;
    bool is_nearing = false;
    pass->iterators_read = pass->iterators_unfinished = 0;
    for (size_t i = 0; i < pass->iterators.count; i++) {
        struct pass_iterator *followed = &pass->iterators.items[i];
        const struct iterator *iterator = iterator_peek(store, store_id_at(store, i));
        if (!iterator || iterator->pulls == followed->first_pulls) continue;
        pass->iterators_read++;
        if (iterator->root->spent) continue;
        uint64_t news = count_news(iterator->root);
        followed->idle_runs = news == followed->news ? followed->idle_runs + 1 : 0;
        followed->news = news;
        pass->iterators_unfinished++;
        is_nearing |= followed->idle_runs < MOST_IDLE_RUNS;
    }
    return is_nearing;
}

static bool advance_queues(struct data_pass *pass) {
    for (; pass->finished < pass->stages.count; pass->finished++) {
        struct pass_stage *stage = &pass->stages.items[pass->finished];
        const struct queue *queue = queue_of(pass, pass->finished);
        bool passed = queue && (stage->is_source ? source_has_passed_on(pass->session, stage, queue)
                                                 : stage_has_passed_on(pass->session, stage, queue));
        if (!passed) return is_moving(pass);
    }
    return false;
}

bool data_pass_advance(struct data_pass *pass) {
    bool queues_go_on = advance_queues(pass);
    return (pass->iterators.count && advance_iterators(pass)) || queues_go_on;
}
