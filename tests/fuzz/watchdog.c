#include "tests/fuzz/watchdog.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { MICROSECONDS = 1000000, TICKS_PER_SECOND = 20, MOST_TICKS = 5 * TICKS_PER_SECOND };

atomic_bool watchdog_interrupt;
static atomic_int ticks;

static void tick(int number) {
    (void)number;
    static const char complaint[] = "watchdog: it does not stop on Ctrl-C\n";
    watchdog_interrupt = true;
    if (++ticks == MOST_TICKS && write(STDERR_FILENO, complaint, sizeof complaint - 1)) abort();
}

void watchdog_start(double patience) {
    watchdog_interrupt = false;
    ticks = 0;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    long first = (long)(patience * MICROSECONDS);
    struct itimerval timer = {{0, MICROSECONDS / TICKS_PER_SECOND}, {first / MICROSECONDS, first % MICROSECONDS}};
    setitimer(ITIMER_PROF, &timer, NULL);
}

void watchdog_stop(void) { setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL); }

bool watchdog_has_interrupted(void) { return ticks > 0; }
