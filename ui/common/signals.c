#include "ui/common/signals.h"

#include "base/compiler.h"

#include <signal.h>

atomic_bool signals_interrupt;
atomic_int signals_termination;

static void note_signal(int number);

static struct handling {
    void (*handler)(int);
    int number;
    bool installed;
    struct sigaction before;
} handlings[] = {
    {note_signal, SIGINT}, {note_signal, SIGTERM}, {note_signal, SIGHUP}, {SIG_IGN, SIGPIPE}, {SIG_IGN, SIGXFSZ},
};

static atomic_bool lingering;

static void note_signal(int number) {
    if (number != SIGINT) signals_termination = number;
    if (!atomic_exchange(&signals_interrupt, true) || !lingering) return;
    sigaction(SIGINT, &handlings[0].before, NULL);
    raise(SIGINT);
}

// A signal that the parent ignores, as nohup does, stays ignored.
void signals_install(void) {
    lingering = false;
    for (struct handling *each = handlings; each < handlings + ARRAY_SIZE(handlings); each++) {
        struct sigaction found;
        sigaction(each->number, NULL, &found);
        if (found.sa_handler == SIG_IGN || found.sa_handler == each->handler) continue;
        each->before = found;
        each->installed = true;
        sigaction(each->number, &(struct sigaction){.sa_handler = each->handler, .sa_flags = SA_RESTART}, NULL);
    }
}

// A handler that the program has set since then stays.
void signals_restore(bool but_interrupt) {
    for (struct handling *each = handlings + but_interrupt; each < handlings + ARRAY_SIZE(handlings); each++) {
        struct sigaction found;
        if (each->installed && sigaction(each->number, NULL, &found) == 0 && found.sa_handler == each->handler)
            sigaction(each->number, &each->before, NULL);
        each->installed = false;
    }
    lingering = but_interrupt;
}

void signals_pass_on(void) {
    if (!signals_termination) return;
    signals_restore(false);
    raise(signals_termination);
}
