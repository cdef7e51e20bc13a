#include "src/views/capture_view.h"

#include "base/number.h"
#include "runtime/graph/capture.h"
#include "runtime/graph/names.h"

enum { MOST_NAMED = 6, LABEL_WIDTH = 14 };

static struct row *add_labelled(const char *label, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "  %s", label);
    row_pad(row, LABEL_WIDTH);
    return row;
}

static void add_names(const char *label, struct name_list names, struct page *page) {
    json_open(page_json(page), label, '[');
    for (size_t i = 0; i < names.count; i++) json_text(page_json(page), NULL, names.items[i]);
    json_close(page_json(page), ']');
    if (!names.count) return;
    struct row *row = add_labelled(label, page);
    for (size_t i = 0; i < MIN(names.count, MOST_NAMED); i++)
        row_add(row, STYLE_NAME, "%s%s", i ? " " : "", names.items[i]);
    if (names.count > MOST_NAMED) row_add(row, STYLE_QUIET, " and %zu more", names.count - MOST_NAMED);
}

static void add_kinds(const struct model *model, struct page *page) {
    const struct capture *capture = model->capture;
    json_open(page_json(page), "kinds", '[');
    for (size_t i = 0, kind = 0; i < capture->run_count; i++) {
        const struct capture_run *run = &capture->runs[i];
        if (run->kind != kind) continue;
        size_t count = 0;
        for (size_t later = i; later < capture->run_count; later++) count += capture->runs[later].kind == kind;
        kind++;
        json_open(page_json(page), NULL, '{');
        json_uint(page_json(page), "runs", count);
        if (capture->kind_count > 1)
            row_add(page_row(page), STYLE_PLAIN, "  %zu run%s, first in %s:", count, PLURAL(count),
                    RUN_TEXT(model, i + 1));
        add_names("feeds", run->feeds.keys, page);
        add_names("fetches", run->fetches, page);
        add_names("targets", run->targets, page);
        add_names("recorded", run->recorded.keys, page);
        json_close(page_json(page), '}');
    }
    json_close(page_json(page), ']');
}

void capture_view(const struct model *model, struct page *page) {
    const struct capture *capture = model->capture;
    if (!capture) return;
    struct json *json = page_json(page);
    const struct capture_run *last = &capture->runs[capture->run_count - 1];
    json_open(json, "capture", '{');
    json_uint(json, "runs", capture->run_count);
    json_ints(json, "steps", (int64_t[]){(int64_t)capture->runs[0].step, (int64_t)last->step}, 2);
    json_text(json, "replica", capture->replica);
    json_text(json, "loss", capture->loss);
    json_uint(json, "parameters", capture->parameter_count);
    json_text(json, "error", last->error);
    page_row(page);
    struct row *row = page_row(page);
    row_add(row, STYLE_HEADING, "Capture");
    row_add(row, STYLE_PLAIN, ": %s", RUNS_TEXT(model, 1, capture->run_count));
    if (capture->replica) row_add(row, STYLE_PLAIN, " of %s", capture->replica);
    if (capture->loss) row_add(add_labelled("loss", page), STYLE_NAME, "%s", capture->loss);
    if (capture->parameter_count)
        row_add(add_labelled("parameters", page), STYLE_PLAIN, "%zu", capture->parameter_count);
    if (last->error)
        row_add(add_labelled("ends with", page), STYLE_BAD, "%.*s", (int)strcspn(last->error, "\n"), last->error);
    add_names("constant", capture->feeds.keys, page);
    add_kinds(model, page);
    json_close(json, '}');
}

static void write_departure(const struct model *model, const struct departure *departure, const char *words,
                            struct json *json) {
    const struct capture_run *run = capture_run(model->capture, departure->run);
    json_uint(json, "run", departure->run);
    json_uint(json, "step", run->step);
    SCOPED(text) name = {0};
    if (departure->tensor.node) text_add_edge_name(&name, departure->tensor);
    json_text(json, "name", name.data);
    json_text(json, "raised", run->error);
    json_text(json, "message", words);
}

void replica_view(const struct model *model, const struct node *node, struct page *page) {
    const struct capture *capture = model->capture;
    if (!capture) return;
    const char *name = capture->replica;
    for (size_t i = 0; node && i < capture->replica_count; i++) {
        if (strcmp(capture->replicas[i].device, node->device) == 0) name = capture->replicas[i].name;
    }
    if (!name) return;
    page_row(page);
    json_text(page_json(page), "replica", name);
    row_add(page_row(page), STYLE_PLAIN, "That is on %s.", name);
}

void fidelity_view(const struct model *model, const struct fidelity *fidelity, struct page *page) {
    struct json *json = page_json(page);
    if (!model->capture || !fidelity->run_count) return;
    page_row(page);
    json_open(json, "replay", '{');
    json_bool(json, "agrees", !fidelity->departure.run);
    json_uint(json, "runs_compared", fidelity->run_count);
    struct row *row = page_row(page);
    if (fidelity->departure.run) {
        SCOPED(text) words = {0};
        departure_write(model, &fidelity->departure, &words);
        write_departure(model, &fidelity->departure, text_string(&words), json);
        row_add(row, STYLE_WARNING, "The replay departs from the program: %s.", text_string(&words));
        page_say(page, STYLE_WARNING, "From there on, this is about the replay and may not hold for the program.");
    } else {
        json_double(json, "difference", fidelity->worst);
        row_add(row, STYLE_QUIET, "The replay agrees with the framework in ");
        if (fidelity->run_count <= fidelity->last_run - fidelity->first_run)
            row_add(row, STYLE_QUIET, "the %zu runs compared, of ", (size_t)fidelity->run_count);
        row_add(row, STYLE_QUIET, "%s", RUNS_TEXT(model, fidelity->first_run, fidelity->last_run));
        if (fidelity->worst > 0) row_add(row, STYLE_QUIET, ", to a relative %.1g", fidelity->worst);
        row_add(row, STYLE_QUIET, ".");
    }
    json_close(json, '}');
}

void recorded_fault_view(const struct model *model, const struct departure *fault, struct page *page) {
    if (!fault->run) return;
    SCOPED(text) words = {0};
    departure_write_recorded(model, fault, &words);
    json_open(page_json(page), "unexplained", '{');
    write_departure(model, fault, text_string(&words), page_json(page));
    json_close(page_json(page), '}');
    row_add(page_row(page), STYLE_BAD, "The program went wrong: %s.", text_string(&words));
}
