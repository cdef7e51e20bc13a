#include "src/views/run_info_view.h"

#include "dumps/write/packing.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/views/summary.h"

#include <inttypes.h>

static struct row *add_labelled(struct page *page, const char *label, size_t index) {
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "%-9s", index ? "" : label);
    return row;
}

// `job` tells more of feeds, and may be NULL.
static void add_tensors(const char *label, const edge_list *tensors, const char *command, const struct job *job,
                        struct page *page) {
    json_open(page_json(page), label, '[');
    for (size_t i = 0; i < tensors->count; i++) {
        SCOPED(text) name = {0};
        text_add_edge_name(&name, tensors->items[i]);
        json_text(page_json(page), NULL, text_string(&name));
        struct row *row = add_labelled(page, label, i);
        const char *title = edge_title(tensors->items[i]);
        row_add(row, STYLE_NAME, "%s", title ? title : text_string(&name));
        row_link_name(row, command, text_string(&name));
        if (title) row_add(row, STYLE_QUIET, "  (%s)", text_string(&name));
        const struct feed *feed = job ? job_find_feed(job, tensors->items[i]) : NULL;
        if (!feed) continue;
        row_add(row, STYLE_QUIET, "  %s %s%s", dtype_name(feed->value->dtype), SHAPE_TEXT(&feed->value->shape),
                feed->made_up ? ", made up" : "");
        if (feed->batched) row_add(row, STYLE_QUIET, ", %" PRId64 " rows a run", job->minibatch);
    }
    json_close(page_json(page), ']');
}

static void add_request(const struct dump *about, const struct job *job, struct page *page) {
    add_tensors("fetches", &about->fetches, "pt", NULL, page);
    json_open(page_json(page), "targets", '[');
    for (size_t i = 0; i < about->targets.count; i++) {
        json_text(page_json(page), NULL, about->targets.items[i]->name);
        row_add_node_name(add_labelled(page, "targets", i), about->targets.items[i]);
    }
    json_close(page_json(page), ']');
    add_tensors("feeds", &about->feeds, "pf", job, page);
}

static void add_filters(const struct filters *filters, struct page *page) {
    struct row *row = add_labelled(page, "filters", 0);
    json_open(page_json(page), "filters", '[');
    for (size_t i = 0; filters_at(filters, i); i++) {
        const char *name = filters_at(filters, i)->name;
        json_text(page_json(page), NULL, name);
        row_add(row, STYLE_PLAIN, "%s", i ? " " : "");
        row_add(row, STYLE_COMMAND, "%s", name);
        row_link(row, "lt -f %s", name);
    }
    json_close(page_json(page), ']');
}

static void add_stored_runs(const struct dump_runs *stored, struct page *page) {
    struct row *row = add_labelled(page, "runs", 0);
    json_open(page_json(page), "runs", '[');
    for (size_t i = 0; i < stored->list.count; i++) {
        uint64_t run = stored->list.items[i].run;
        if (i && run == stored->list.items[i - 1].run) continue;
        json_uint(page_json(page), NULL, run);
        row_add(row, STYLE_PLAIN, "%s", i ? " " : "");
        row_add(row, STYLE_COMMAND, "%" PRIu64, run);
        row_link(row, "goto %" PRIu64, run);
    }
    json_close(page_json(page), ']');
}

gdbg_status *run_info_view(const struct debugger *debugger, struct page *page) {
    uint64_t run = debugger_run_number(debugger);
    struct debugger_state state = debugger_state(debugger);
    const struct dump *dump = state.recorder ? recorder_dump(state.recorder, MAIN_THREAD) : NULL;
    json_uint(page_json(page), "run", run);
    struct row *row = add_labelled(page, "run", 0);
    if (run)
        row_add(row, STYLE_PLAIN, "%" PRIu64, run);
    else
        row_add(row, STYLE_PLAIN, "none yet");
    if (state.last_run) row_add(row, STYLE_PLAIN, " of %" PRIu64, state.last_run);
    if (state.session) {
        const struct job *job = debugger_job_in_view(debugger);
        AUTO_FREE edge_list fed = {0};
        TRY(job_request(job, &fed, &(struct run_request){0}));
        add_request(&(struct dump){.feeds = fed, .fetches = job->fetches, .targets = job->targets}, job, page);
    } else if (dump) {
        add_request(dump, NULL, page);
        add_stored_runs(state.stored_runs, page);
    }
    add_filters(state.filters, page);
    if (!dump) return NULL;
    json_text(page_json(page), "folder", dump->folder);
    row = add_labelled(page, "dump", 0);
    if (dump_is_packed(dump))
        row_add_prose(row, STYLE_PLAIN, bytes_of("temporary; `keep` gives it a folder that other programs can open"));
    else
        row_add(row, STYLE_PLAIN, "%s", dump->folder);
    json_text(page_json(page), "ended_by", dump->error);
    if (dump->error) row_add(add_labelled(page, "ended by", 0), STYLE_BAD, "%s", dump->error);
    return NULL;
}
