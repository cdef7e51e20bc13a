#include "ui/library/session_lock.h"

#include "base/clock.h"
#include "runtime/threads/thread.h"

#include <inttypes.h>
#include <math.h>

#define SLICE_SECONDS 0.005
#define SIGNAL_SECONDS 0.05 // a signal handler cannot wake a condition, so its flag is looked at this often
#define LONGEST_SLEEP 1e6

void gate_init(struct gate *gate) {
    *gate = (struct gate){.alarm = INFINITY};
    pthread_mutex_init(&gate->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&gate->changed, &monotonic);
    pthread_cond_init(&gate->timer_wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void gate_free(struct gate *gate) {
    gate_close(gate);
    if (gate->has_timer) pthread_join(gate->timer, NULL);
    pthread_cond_destroy(&gate->timer_wake);
    pthread_cond_destroy(&gate->changed);
    pthread_mutex_destroy(&gate->lock);
}

// Time. From here down to the callers' side, the lock is held.

static double now(const struct gate *gate) {
    return (gate->clock_stopped ? gate->stopped_at : clock_seconds()) - gate->time_lost;
}

static void sleep_for(struct gate *gate, pthread_cond_t *wake, double seconds) {
    double until = clock_seconds() + (gate->clock_stopped ? LONGEST_SLEEP : MIN(seconds, LONGEST_SLEEP));
    struct timespec moment = {(time_t)until, (long)((until - floor(until)) * 1e9)};
    pthread_cond_timedwait(wake, &gate->lock, &moment);
}

// It sleeps on after a holder has left, so that a stream of short runs with long timeouts seldom wakes it.
static void *keep_time(void *argument) {
    struct gate *gate = argument;
    pthread_mutex_lock(&gate->lock);
    while (!gate->closed) {
        gate->alarm = gate->holder && !gate->clock_stopped ? gate->holder->deadline : INFINITY;
        if (gate->holder && gate->alarm <= now(gate)) {
            *caller_interrupt(gate->holder) = true;
            gate->alarm = INFINITY;
        }
        sleep_for(gate, &gate->timer_wake, gate->alarm - now(gate));
    }
    pthread_mutex_unlock(&gate->lock);
    return NULL;
}

// Turns

static bool is_mine(const struct gate *gate) {
    return gate->holder && pthread_equal(gate->holder->thread, pthread_self());
}

static void take(struct gate *gate, struct caller *caller) {
    caller->next = NULL;
    *(gate->first ? &gate->last->next : &gate->first) = caller;
    gate->last = caller;
    while (gate->holder || gate->first != caller) {
        bool may_ask = gate->holder && gate->first == caller && !gate->holder->interrupt;
        double left = may_ask ? gate->held_since + SLICE_SECONDS - now(gate) : INFINITY;
        if (may_ask && left <= 0) *caller_interrupt(gate->holder) = true;
        sleep_for(gate, &gate->changed, left > 0 ? left : INFINITY);
    }
    gate->first = caller->next;
    gate->holder = caller;
    gate->held_since = now(gate);
    caller->own_interrupt = gate->closed;
    if (gate->first) pthread_cond_broadcast(&gate->changed); // the next in line times this turn
    if (caller->deadline < gate->alarm) pthread_cond_signal(&gate->timer_wake);
}

static struct caller *give(struct gate *gate, uint64_t state) {
    if (gate->first || state != gate->state) pthread_cond_broadcast(&gate->changed);
    gate->state = state;
    return STEAL(gate->holder);
}

static gdbg_status *admit(struct gate *gate, struct caller *caller) {
    if (is_mine(gate)) return status_new(GDBG_FAILED_PRECONDITION, "this callback must not use the session");
    if (caller->timeout_ms && !gate->has_timer) {
        TRY(thread_start(&gate->timer, "gdbg-timer", keep_time, gate));
        gate->has_timer = true;
    }
    if (!caller->deadline)
        caller->deadline = caller->timeout_ms ? now(gate) + (double)caller->timeout_ms / 1000 : INFINITY;
    caller->thread = pthread_self();
    take(gate, caller);
    return NULL;
}

// The callers' side

gdbg_status *gate_take(struct gate *gate, struct caller *caller) {
    pthread_mutex_lock(&gate->lock);
    gdbg_status *status = admit(gate, caller);
    pthread_mutex_unlock(&gate->lock);
    return status;
}

void gate_give(struct gate *gate, uint64_t state) {
    pthread_mutex_lock(&gate->lock);
    give(gate, state);
    pthread_mutex_unlock(&gate->lock);
}

void gate_give_way(struct gate *gate, uint64_t state) {
    pthread_mutex_lock(&gate->lock);
    take(gate, give(gate, state));
    pthread_mutex_unlock(&gate->lock);
}

void gate_await(struct gate *gate, uint64_t state, const atomic_int *also) {
    pthread_mutex_lock(&gate->lock);
    struct caller *caller = give(gate, state);
    const atomic_bool *signalled = caller->interrupt;
    while (gate->state == state && !gate->closed && now(gate) < caller->deadline && !(also && *also) &&
           !(signalled && *signalled)) {
        sleep_for(gate, &gate->changed, MIN(caller->deadline - now(gate), signalled ? SIGNAL_SECONDS : INFINITY));
    }
    take(gate, caller);
    pthread_mutex_unlock(&gate->lock);
}

void gate_wake(struct gate *gate) {
    pthread_mutex_lock(&gate->lock);
    pthread_cond_broadcast(&gate->changed);
    pthread_mutex_unlock(&gate->lock);
}

void gate_keep_turn(struct gate *gate, atomic_bool *interrupt) {
    pthread_mutex_lock(&gate->lock);
    gate->holder->interrupt = interrupt;
    if (gate->closed) *caller_interrupt(gate->holder) = true;
    if (gate->holder->timeout_ms && gate->alarm > gate->holder->deadline) pthread_cond_signal(&gate->timer_wake);
    pthread_mutex_unlock(&gate->lock);
}

gdbg_status *gate_check(struct gate *gate) {
    if (gate->closed) return status_new(GDBG_CANCELLED, "the session was closed");
    pthread_mutex_lock(&gate->lock);
    uint64_t timeout_ms = gate->holder->timeout_ms;
    bool late = timeout_ms && now(gate) >= gate->holder->deadline;
    pthread_mutex_unlock(&gate->lock);
    return late ? status_new(GDBG_DEADLINE_EXCEEDED, "the run timed out after %" PRIu64 " ms", timeout_ms) : NULL;
}

void gate_stop_clock(struct gate *gate, bool stopped) {
    pthread_mutex_lock(&gate->lock);
    if (stopped && !gate->clock_stopped) gate->stopped_at = clock_seconds();
    if (!stopped && gate->clock_stopped) {
        gate->time_lost += clock_seconds() - gate->stopped_at;
        pthread_cond_broadcast(&gate->changed);
        if (gate->holder->timeout_ms) pthread_cond_signal(&gate->timer_wake);
    }
    gate->clock_stopped = stopped;
    pthread_mutex_unlock(&gate->lock);
}

bool gate_is_mine(struct gate *gate) {
    pthread_mutex_lock(&gate->lock);
    bool mine = is_mine(gate);
    pthread_mutex_unlock(&gate->lock);
    return mine;
}

void gate_close(struct gate *gate) {
    pthread_mutex_lock(&gate->lock);
    gate->closed = true;
    if (gate->holder) *caller_interrupt(gate->holder) = true;
    pthread_cond_broadcast(&gate->changed);
    pthread_cond_signal(&gate->timer_wake);
    pthread_mutex_unlock(&gate->lock);
}
