#include "ui/library/session_lock.h"

#include "base/clock.h"
#include "runtime/threads/thread.h"

#include <inttypes.h>
#include <math.h>

#define SLICE_SECONDS 0.005
#define SIGNAL_SECONDS 0.05 // a signal handler cannot wake a condition, so its flag is looked at this often
#define LONGEST_SLEEP 1e6

void session_lock_init(struct session_lock *lock) {
    *lock = (struct session_lock){.alarm = INFINITY};
    pthread_mutex_init(&lock->mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&lock->changed, &monotonic);
    pthread_cond_init(&lock->timer_wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

void session_lock_free(struct session_lock *lock) {
    session_lock_close(lock);
    if (lock->has_timer) pthread_join(lock->timer, NULL);
    pthread_cond_destroy(&lock->timer_wake);
    pthread_cond_destroy(&lock->changed);
    pthread_mutex_destroy(&lock->mutex);
}

// Time. From here down to the callers' side, the mutex is held.

static double now(const struct session_lock *lock) {
    return (lock->clock_stopped ? lock->stopped_at : clock_seconds()) - lock->time_lost;
}

static void sleep_for(struct session_lock *lock, pthread_cond_t *wake, double seconds) {
    double until = clock_seconds() + (lock->clock_stopped ? LONGEST_SLEEP : MIN(seconds, LONGEST_SLEEP));
    struct timespec moment = {(time_t)until, (long)((until - floor(until)) * 1e9)};
    pthread_cond_timedwait(wake, &lock->mutex, &moment);
}

// It sleeps on after a holder has left, so that a stream of short runs with long timeouts seldom wakes it.
static void *keep_time(void *argument) {
    struct session_lock *lock = argument;
    pthread_mutex_lock(&lock->mutex);
    while (!lock->closed) {
        lock->alarm = lock->holder && !lock->clock_stopped ? lock->holder->deadline : INFINITY;
        if (lock->holder && lock->alarm <= now(lock)) {
            *caller_interrupt(lock->holder) = true;
            lock->alarm = INFINITY;
        }
        sleep_for(lock, &lock->timer_wake, lock->alarm - now(lock));
    }
    pthread_mutex_unlock(&lock->mutex);
    return NULL;
}

// Turns

static bool is_mine(const struct session_lock *lock) {
    return lock->holder && pthread_equal(lock->holder->thread, pthread_self());
}

static void take(struct session_lock *lock, struct caller *caller) {
    caller->next = NULL;
    *(lock->first ? &lock->last->next : &lock->first) = caller;
    lock->last = caller;
    while (lock->holder || lock->first != caller) {
        bool may_ask = lock->holder && lock->first == caller && !lock->holder->interrupt;
        double left = may_ask ? lock->held_since + SLICE_SECONDS - now(lock) : INFINITY;
        if (may_ask && left <= 0) *caller_interrupt(lock->holder) = true;
        sleep_for(lock, &lock->changed, left > 0 ? left : INFINITY);
    }
    lock->first = caller->next;
    lock->holder = caller;
    lock->held_since = now(lock);
    caller->own_interrupt = lock->closed;
    if (lock->first) pthread_cond_broadcast(&lock->changed); // the next in line times this turn
    if (caller->deadline < lock->alarm) pthread_cond_signal(&lock->timer_wake);
}

static struct caller *give(struct session_lock *lock, uint64_t state) {
    if (lock->first || state != lock->state) pthread_cond_broadcast(&lock->changed);
    lock->state = state;
    return STEAL(lock->holder);
}

static gdbg_status *admit(struct session_lock *lock, struct caller *caller) {
    if (is_mine(lock)) return status_new(GDBG_FAILED_PRECONDITION, "this callback must not use the session");
    if (caller->timeout_ms && !lock->has_timer) {
        TRY(thread_start(&lock->timer, "gdbg-timer", keep_time, lock));
        lock->has_timer = true;
    }
    if (!caller->deadline)
        caller->deadline = caller->timeout_ms ? now(lock) + (double)caller->timeout_ms / 1000 : INFINITY;
    caller->thread = pthread_self();
    take(lock, caller);
    return NULL;
}

// The callers' side

gdbg_status *session_lock_take(struct session_lock *lock, struct caller *caller) {
    pthread_mutex_lock(&lock->mutex);
    gdbg_status *status = admit(lock, caller);
    pthread_mutex_unlock(&lock->mutex);
    return status;
}

void session_lock_give(struct session_lock *lock, uint64_t state) {
    pthread_mutex_lock(&lock->mutex);
    give(lock, state);
    pthread_mutex_unlock(&lock->mutex);
}

void session_lock_give_way(struct session_lock *lock, uint64_t state) {
    pthread_mutex_lock(&lock->mutex);
    take(lock, give(lock, state));
    pthread_mutex_unlock(&lock->mutex);
}

void session_lock_await(struct session_lock *lock, uint64_t state, const atomic_int *also) {
    pthread_mutex_lock(&lock->mutex);
    struct caller *caller = give(lock, state);
    const atomic_bool *signalled = caller->interrupt;
    while (lock->state == state && !lock->closed && now(lock) < caller->deadline && !(also && *also) &&
           !(signalled && *signalled)) {
        sleep_for(lock, &lock->changed, MIN(caller->deadline - now(lock), signalled ? SIGNAL_SECONDS : INFINITY));
    }
    take(lock, caller);
    pthread_mutex_unlock(&lock->mutex);
}

void session_lock_wake(struct session_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
    pthread_cond_broadcast(&lock->changed);
    pthread_mutex_unlock(&lock->mutex);
}

void session_lock_keep_turn(struct session_lock *lock, atomic_bool *interrupt) {
    pthread_mutex_lock(&lock->mutex);
    lock->holder->interrupt = interrupt;
    if (lock->closed) *caller_interrupt(lock->holder) = true;
    if (lock->holder->timeout_ms && lock->alarm > lock->holder->deadline) pthread_cond_signal(&lock->timer_wake);
    pthread_mutex_unlock(&lock->mutex);
}

gdbg_status *session_lock_check(struct session_lock *lock) {
    if (lock->closed) return status_new(GDBG_CANCELLED, "the session was closed");
    pthread_mutex_lock(&lock->mutex);
    uint64_t timeout_ms = lock->holder->timeout_ms;
    bool late = timeout_ms && now(lock) >= lock->holder->deadline;
    pthread_mutex_unlock(&lock->mutex);
    return late ? status_new(GDBG_DEADLINE_EXCEEDED, "the run timed out after %" PRIu64 " ms", timeout_ms) : NULL;
}

void session_lock_stop_clock(struct session_lock *lock, bool stopped) {
    pthread_mutex_lock(&lock->mutex);
    if (stopped && !lock->clock_stopped) lock->stopped_at = clock_seconds();
    if (!stopped && lock->clock_stopped) {
        lock->time_lost += clock_seconds() - lock->stopped_at;
        pthread_cond_broadcast(&lock->changed);
        if (lock->holder->timeout_ms) pthread_cond_signal(&lock->timer_wake);
    }
    lock->clock_stopped = stopped;
    pthread_mutex_unlock(&lock->mutex);
}

bool session_lock_is_mine(struct session_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
    bool mine = is_mine(lock);
    pthread_mutex_unlock(&lock->mutex);
    return mine;
}

void session_lock_close(struct session_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
    lock->closed = true;
    if (lock->holder) *caller_interrupt(lock->holder) = true;
    pthread_cond_broadcast(&lock->changed);
    pthread_cond_signal(&lock->timer_wake);
    pthread_mutex_unlock(&lock->mutex);
}
