// Lets the program's threads into a session one at a time, in the order in which they came. A run has the session until
// it ends or blocks, or until another caller has waited for a slice of time; then it is interrupted between two nodes.
#pragma once

#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>

// One call of the library. Times are on the lock's own clock, which stands still while a prompt is open.
struct caller {
    uint64_t timeout_ms; // 0 for none

    // Private.
    atomic_bool own_interrupt; // set to make it give way, and at its deadline or a close
    atomic_bool *interrupt;    // in place of that, while it keeps its turn
    double deadline;
    pthread_t thread;
    struct caller *next;
};

struct session_lock {
    pthread_mutex_t mutex;
    pthread_cond_t changed, timer_wake;
    struct caller *holder, *first, *last;
    double held_since;
    uint64_t state; // of the session, when the last holder left
    atomic_bool closed;
    bool clock_stopped;
    double stopped_at, time_lost;

    pthread_t timer; // started for the first timeout
    bool has_timer;
    double alarm;
};

void session_lock_init(struct session_lock *lock);
void session_lock_free(struct session_lock *lock);

// Fails, and takes nothing, if this thread has the session already.
MUST_USE gdbg_status *session_lock_take(struct session_lock *lock, struct caller *caller);
// `state` is any number that changes whenever a blocked run may be able to go on.
void session_lock_give(struct session_lock *lock, uint64_t state);
// Gives the session up, and takes it again after the callers that are waiting.
void session_lock_give_way(struct session_lock *lock, uint64_t state);
// The same, but not before the state has changed, the deadline has passed, the session lock is closed, the flag of a
// kept turn is set, or `also` (which may be NULL) is not 0 after a session_lock_wake.
void session_lock_await(struct session_lock *lock, uint64_t state, const atomic_int *also);
void session_lock_wake(struct session_lock *lock);
// From now on the holder gives way to nobody, and its deadline or a close sets `interrupt`. NULL ends that.
void session_lock_keep_turn(struct session_lock *lock, atomic_bool *interrupt);

// Cancelled if the session lock is closed, and DeadlineExceeded if the holder's time is up.
MUST_USE gdbg_status *session_lock_check(struct session_lock *lock);
void session_lock_stop_clock(struct session_lock *lock, bool stopped);
bool session_lock_is_mine(struct session_lock *lock);
void session_lock_close(struct session_lock *lock);

static inline atomic_bool *caller_interrupt(struct caller *caller) {
    return caller->interrupt ? caller->interrupt : &caller->own_interrupt;
}
