#include "src/diagnosis/errors/run_error.h"

#include "src/diagnosis/errors/bad_index.h"
#include "src/diagnosis/shapes/shape_error.h"

#include <inttypes.h>

void error_place_free(struct error_place *place) {
    free(place->rows.items);
    *place = (struct error_place){0};
}

static gdbg_status *find_place(const struct driver *driver, const struct data_source *source, struct error_place *out,
                               struct text *words) {
    out->run = driver->at.run;
    const struct model *model = session_model(driver->session);
    if (capture_run(model->capture, out->run)) out->step = capture_run(model->capture, out->run)->step;
    out->source = driver->at.node ? node_user_frame(driver->at.node) : NULL;
    struct row_range batch = source->row_count ? (struct row_range){0} : job_rows(driver_job(driver), out->run);
    for (size_t i = 0; i < source->row_count; i++) TRY(VEC_PUSH(&out->rows, source->rows[i]));
    for (uint64_t i = 0; i < batch.count; i++) TRY(VEC_PUSH(&out->rows, (int64_t)(batch.first + i)));
    if (out->run > 1 || out->step || batch.count) text_printf(words, "\nThat is in %s", RUN_TEXT(model, out->run));
    if (batch.count) text_printf(words, batch.count == 1 ? ", on row %" PRIu64 : ", on rows %" PRIu64, batch.first);
    if (batch.count > 1) text_printf(words, " to %" PRIu64, batch.first + batch.count - 1);
    if (words->size) text_add(words, batch.count ? " of the feeds." : ".");
    if (out->source)
        text_printf(words, "\nThe node was made at %s:%d.", out->source->file->path, (int)out->source->line);
    return text_status(words);
}

// The error is worth telling as it is, so a failure to say more is passed over.
gdbg_status *explain_run_error(struct debugger *debugger, gdbg_status *error, struct error_place *out) {
    struct error_place place = {0};
    struct data_source source = {0};
    error = explain_bad_index(debugger, error, &source);
    error = explain_shape_error(debugger, error);
    SCOPED(text) words = {0};
    bool has_place =
        debugger->driver.phase == PHASE_FAILED && status_ok(find_place(&debugger->driver, &source, &place, &words));
    error_place_free(out);
    *out = place;
    return has_place && words.size ? status_append(error, "%s", words.data) : error;
}
