#include "ui/library/front_end.h"

#include "src/commands/command.h"
#include "src/commands/shell_state.h"
#include "ui/common/signals.h"
#include "ui/curses/full_screen.h"
#include "ui/readline/readline.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { CANCELLED = -1 }; // in place of a terminating signal

static pthread_mutex_t terminal = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t owner_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct front_end *owner; // of the terminal
static bool terminal_is_parents;

void front_end_init(struct front_end *front, gdbg_ui ui) {
    *front = (struct front_end){
        ui, {.interrupt = &signals_interrupt, .termination = &signals_termination, .among_threads = true}};
}

gdbg_status *front_end_attach(struct front_end *front, struct debugger *debugger) {
    return shell_new(debugger, console_sink(&front->console), &front->shell);
}

void front_end_detach(struct front_end *front) {
    if (front->shell && !front->left && front->shell->postponed.size) {
        struct debugger *debugger = front->shell->debugger;
        notify(debugger->notifier, "The program has closed its session, after run %" PRIu64 ".",
               debugger->driver.host->runs);
    }
    shell_free(STEAL(front->shell));
    console_free(&front->console);
    if (pthread_mutex_trylock(&terminal) != 0) return;
    signals_restore(false);
    signals_interrupt = false;
    pthread_mutex_unlock(&terminal);
}

// The terminal

static void set_owner(const struct front_end *front) {
    pthread_mutex_lock(&owner_lock);
    owner = front;
    pthread_mutex_unlock(&owner_lock);
}

// A front end that was open at the fork may have left readline and curses in any state.
void front_end_start_child(void) {
    signals_restore(false);
    signals_interrupt = false;
    signals_termination = 0;
    pthread_mutex_init(&owner_lock, NULL);
    owner = NULL;
    terminal_is_parents = pthread_mutex_trylock(&terminal) != 0;
    if (!terminal_is_parents) pthread_mutex_unlock(&terminal);
}

gdbg_status *front_end_open(struct front_end *front) {
    if (terminal_is_parents) {
        return status_new(GDBG_FAILED_PRECONDITION,
                          "the parent process had a front end open when it forked: use GDBG_UI_NONE in the child");
    }
    if (pthread_mutex_lock(&terminal) != 0)
        return status_new(GDBG_FAILED_PRECONDITION, "this callback must not use a session that has a front end");
    set_owner(front);
    front->prompted = false;
    signals_install();
    return NULL;
}

int front_end_close(struct front_end *front) {
    set_owner(NULL);
    // A command such as `run -f` goes on over many calls, and Ctrl-C is meant for it wherever it falls.
    bool goes_on = !front->prompted && !front->left && !signals_termination;
    signals_restore(goes_on);
    if (!goes_on) signals_interrupt = false;
    int signal = atomic_exchange(&signals_termination, 0);
    pthread_mutex_unlock(&terminal);
    return signal == CANCELLED ? 0 : signal;
}

void front_end_cancel(const struct front_end *front) {
    pthread_mutex_lock(&owner_lock);
    if (owner == front) {
        atomic_compare_exchange_strong(&signals_termination, &(int){0}, CANCELLED);
        signals_interrupt = true;
    }
    pthread_mutex_unlock(&owner_lock);
}

bool front_end_is_cancelled(const struct front_end *front) { return *front->console.termination; }

// Conversing

// NOLINTBEGIN(concurrency-mt-unsafe): readline and curses know only the process's locale, and set it themselves
static void prompt(struct front_end *front) {
    AUTO_FREE char *programs = isatty(STDIN_FILENO) ? memory_string(bytes_of(setlocale(LC_CTYPE, NULL))) : NULL;
    if (programs) setlocale(LC_CTYPE, "");
    front->prompted = true;
    if (front->ui == GDBG_UI_READLINE || !curses_interact(front->shell, &front->console))
        readline_interact(front->shell, &front->console);
    if (programs) setlocale(LC_CTYPE, programs);
}
// NOLINTEND(concurrency-mt-unsafe)

static void announce_call(const struct debugger *debugger) {
    const struct driver *driver = &debugger->driver;
    notify(debugger->notifier,
           "%s asks for run %" PRIu64 ": `run` does it, `step` goes into it, and `ri` describes it.",
           timeline_job(&driver->timeline, driver->host->runs)->thread, driver->host->runs);
}

void front_end_interact(struct front_end *front, gdbg_action action, bool restores) {
    struct shell *shell = front->shell;
    struct host *host = shell->debugger->driver.host;
    shell->done = false;
    shell_set_screen(shell, console_screen());
    if (action != GDBG_ACTION_DEBUG) {
        const char *stepper = restores ? "invoke_stepper" : "invoke_stepper --no-restore";
        shell_execute_instead(shell, action == GDBG_ACTION_STEP ? stepper : "run -p", console_sink(&front->console));
    } else if (!shell->postponed.size && shell->debugger->driver.at.run < host->runs) {
        announce_call(shell->debugger);
    }
    host->only_steps = action == GDBG_ACTION_STEP;
    shell_execute_postponed(shell, console_sink(&front->console));
    if (!shell_is_done(shell) && !front_end_is_cancelled(front)) prompt(front);
    front->left = shell->done || !shell_is_done(shell);
    host->only_steps = false;
    // Ctrl-C ends a script from a pipe, and is meant for the program too.
    if (shell->exit_status == EXIT_INTERRUPTED) atomic_compare_exchange_strong(&signals_termination, &(int){0}, SIGINT);
    shell->exit_status = 0;
}
