#include "runtime/graph/capture.h"

#include "runtime/graph/names.h"

#include <inttypes.h>

gdbg_status *capture_find_tensor(const struct model *model, const char *name, struct edge *out) {
    struct edge found = graph_find(&model->main, bytes_of(name));
    found.slot = MAX(found.slot, 0);
    if (!found.node || found.slot >= found.node->output_count) return model_find_tensor(model, name, out);
    *out = found;
    return NULL;
}

const struct capture_parameter *capture_parameter_of(const struct model *model, struct edge tensor) {
    for (size_t i = 0; model->capture && i < model->capture->parameter_count; i++) {
        struct edge value = graph_find(&model->main, bytes_of(model->capture->parameters[i].value));
        if (value.node == tensor.node && MAX(value.slot, 0) == tensor.slot) return &model->capture->parameters[i];
    }
    return NULL;
}

static void write_span(const char *word, uint64_t first, uint64_t last, char *buffer, size_t size) {
    if (first == last)
        snprintf(buffer, size, "%s %" PRIu64, word, first);
    else
        snprintf(buffer, size, "%ss %" PRIu64 " to %" PRIu64, word, first, last);
}

const char *runs_format(const struct model *model, uint64_t first, uint64_t last, char buffer[RUNS_TEXT_SIZE]) {
    const struct capture_run *from = capture_run(model->capture, first), *to = capture_run(model->capture, last);
    if (!from || !to) {
        write_span("run", first, last, buffer, RUNS_TEXT_SIZE);
        return buffer;
    }
    char steps[RUNS_TEXT_SIZE / 2 - 2], runs[RUNS_TEXT_SIZE / 2 - 2];
    write_span("step", from->step, to->step, steps, sizeof steps);
    write_span("run", first, last, runs, sizeof runs);
    snprintf(buffer, RUNS_TEXT_SIZE, from->step == first && to->step == last ? "%s" : "%s (%s)", steps, runs);
    return buffer;
}
