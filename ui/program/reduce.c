#include "ui/program/reduce.h"

#include "src/reduce/reduce.h"

gdbg_status *reduce_model(const struct arguments *arguments, struct console *console, int *exit_status) {
    const struct reduce_options options = {arguments->output, arguments->check_command};
    TRY(reduce_options_check(&options));
    struct notifier notifier = console_notifier(console);
    AUTO(debugger) debugger = NULL;
    TRY(debugger_open(&arguments->debugger, &notifier, &debugger, &(bool){false}));
    AUTO(page) page = NULL;
    TRY(page_new(console->json, &page));
    bool was_interrupted = false;
    TRY(debugger_reduce(debugger, &options, page, &was_interrupted));
    if (was_interrupted) {
        atomic_store(notifier.interrupt, false); // or the page would be cut short too
        *exit_status = EXIT_INTERRUPTED;
    }
    console_show(console, page, false);
    return NULL;
}
