#include "src/app/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

atomic_bool signals_interrupt;
atomic_int signals_termination;

static void note_signal(int number) {
    if (number != SIGINT) signals_termination = number;
    signals_interrupt = true;
}

// A signal that the parent ignores, as nohup does, stays ignored.
static void handle(int number, void (*handler)(int)) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) return;
    action = (struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

void signals_install(void) {
    handle(SIGINT, note_signal);
    handle(SIGTERM, note_signal);
    handle(SIGHUP, note_signal);
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
}

void signals_pass_on(void) {
    if (!signals_termination) return;
    handle(signals_termination, SIG_DFL);
    raise(signals_termination);
}
