#include "ui/program/show.h"

#include "runtime/export/events.h"
#include "src/training/set_precision.h"
#include "src/views/devices_view.h"
#include "src/views/model_view.h"

static gdbg_status *write_events(const struct model *model, const char *folder, struct page *page) {
    SCOPED(text) path = {0};
    TRY(status_prefix(events_export(model, folder, &path), "--events"));
    json_text(page_json(page), "events", path.data);
    SCOPED(text) word = {0};
    text_add_shell_word(&word, folder);
    page_say(page, STYLE_PLAIN, "\nWrote %s. To see the graph: `tensorboard --logdir %s`", path.data,
             text_string(&word));
    return NULL;
}

gdbg_status *show_model(const struct arguments *arguments, struct console *console) {
    AUTO(model) model = NULL;
    TRY(model_load(arguments->debugger.path, &arguments->debugger.load, &model));
    const char *precision = arguments->debugger.precision;
    if (precision) TRY(status_prefix(model_set_precision(model, precision), "--precision"));
    struct notifier notifier = console_notifier(console);
    for (size_t i = 0; i < model->notices.count; i++) notify(&notifier, "%s", model->notices.items[i]);
    AUTO(session) session = NULL;
    // Nothing runs, and an op that writes must not hide from the planner one that gdbg lacks.
    TRY(session_new(model, &(struct session_options){.threads = 1, .allow_writes = true}, &session));
    AUTO(page) page = NULL;
    TRY(page_new(console->json, &page));
    TRY(model_view(session, page));
    if (arguments->events) TRY(write_events(model, arguments->events, page));
    console_show(console, page, false);
    return NULL;
}

gdbg_status *show_devices(struct console *console) {
    AUTO(page) page = NULL;
    TRY(page_new(console->json, &page));
    TRY(devices_view(NULL, page));
    console_show(console, page, false);
    return NULL;
}
