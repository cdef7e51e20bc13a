#include "src/replay/fidelity.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "runtime/import/capture.h"
#include "runtime/state/variable.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"
#include "src/job/find.h"

#include <math.h>

// Of a tensor's largest magnitude. Another device sums in another order, and training lets that grow from step to step.
#define TOLERANCE 0.01
#define TOLERANCE_IN_16_BITS 0.05
#define NEGLIGIBLE 1e-6

static gdbg_status *find_recorded(const struct model *model, const char *name, struct edge *out) {
    TRY(capture_find_tensor(model, name, out));
    if (node_is_variable(out->node)) out->slot = -1;
    return NULL;
}

// NULL if the run has none.
static gdbg_status *find_replayed(const struct driver *driver, struct edge tensor, gdbg_tensor **out) {
    if (tensor.slot < 0) return variable_value(driver->session, tensor.node, out);
    const edge_list *fetches = &driver_job(driver)->fetches;
    for (size_t i = 0; i < fetches->count; i++) {
        if (edge_equal(fetches->items[i], tensor)) *out = run_results(driver->run)[i];
    }
    return NULL;
}

static bool strings_agree(const gdbg_tensor *recorded, const gdbg_tensor *replayed, size_t index) {
    struct bytes ours = ((const struct bytes *)replayed->data)[index];
    while (ours.size && !ours.data[ours.size - 1]) ours.size--; // as in an .npz file
    return bytes_equal(((const struct bytes *)recorded->data)[index], ours);
}

// In tolerances. A NaN and an infinity are alike: which of them an overflow ends in depends on the order of a sum.
static double gap_between(double recorded, double replayed, double tolerance) {
    if (!isfinite(recorded) || !isfinite(replayed)) return isfinite(recorded) == isfinite(replayed) ? 0 : INFINITY;
    return recorded == replayed ? 0 : fabs(recorded - replayed) / tolerance;
}

// Returns whether they agree. If not, `out` says where they differ most.
static bool compare_values(struct fidelity *fidelity, gdbg_tensor *recorded, const gdbg_tensor *replayed,
                           struct departure *out) {
    out->shape = recorded->shape;
    out->replayed_shape = replayed->shape;
    out->kind = shape_equal(&recorded->shape, &replayed->shape) ? DEPARTS_IN_VALUE : DEPARTS_IN_SHAPE;
    if (out->kind == DEPARTS_IN_SHAPE) return false;
    if (!dtype_is_numeric(recorded->dtype) || !dtype_is_numeric(replayed->dtype)) {
        if (recorded->dtype != DT_STRING || replayed->dtype != DT_STRING) return recorded->count == 0;
        while (out->index < recorded->count && strings_agree(recorded, replayed, out->index)) out->index++;
        return out->index == recorded->count;
    }
    struct tensor_stats stats;
    tensor_measure(NULL, recorded, &stats);
    double scale = fmax(fmax(fabs(stats.min), fabs(stats.max)), 0), widest = 0;
    double tolerance = scale * (dtype_size(replayed->dtype) <= 2 ? TOLERANCE_IN_16_BITS : TOLERANCE) + NEGLIGIBLE;
    if (!dtype_is_float(replayed->dtype) && !dtype_is_complex(replayed->dtype)) tolerance = 0.5;
    for (size_t i = 0; i < recorded->count; i++) {
        double theirs = tensor_double_at(recorded, i), ours = tensor_double_at(replayed, i);
        double gap = gap_between(theirs, ours, tolerance);
        if (gap <= widest) continue;
        widest = gap;
        out->index = i;
        out->recorded = theirs;
        out->replayed = ours;
    }
    if (widest <= 1 && scale > NEGLIGIBLE) fidelity->worst = fmax(fidelity->worst, widest * tolerance / scale);
    return widest <= 1;
}

static gdbg_status *compare_recorded(struct fidelity *fidelity, const struct driver *driver,
                                     const struct capture_file *file, struct departure *out) {
    SCOPED(named_tensors) arrays = {0};
    TRY(capture_file_read(file, &arrays));
    for (size_t i = 0; i < arrays.list.count && !out->run; i++) {
        struct departure departure = {driver->at.run};
        gdbg_tensor *replayed = NULL;
        TRY(find_recorded(session_model(driver->session), arrays.list.items[i].name, &departure.tensor));
        TRY(find_replayed(driver, departure.tensor, &replayed));
        if (replayed && !compare_values(fidelity, arrays.list.items[i].tensor, replayed, &departure)) *out = departure;
    }
    return NULL;
}

gdbg_status *fidelity_compare(struct fidelity *fidelity, const struct driver *driver) {
    uint64_t number = driver->at.run;
    const struct capture_run *run = capture_run(session_model(driver->session)->capture, number);
    if (!run) return NULL;
    fidelity->is_altered |= driver->timeline.edits.count != 0;
    bool is_known = number >= fidelity->first_run && number <= fidelity->last_run;
    if (fidelity->is_altered || is_known || (!run->recorded.keys.count && !run->error)) return NULL;
    struct departure departure = {0};
    bool has_failed = driver->phase == PHASE_FAILED;
    if (has_failed != (run->error != NULL))
        departure = (struct departure){number, has_failed ? DEPARTS_BY_FAILING : DEPARTS_BY_FINISHING};
    else if (!has_failed)
        TRY(compare_recorded(fidelity, driver, &run->recorded, &departure));
    if (departure.run && (!fidelity->departure.run || number < fidelity->departure.run))
        fidelity->departure = departure;
    fidelity->first_run = fidelity->run_count++ ? MIN(fidelity->first_run, number) : number;
    fidelity->last_run = MAX(fidelity->last_run, number);
    return NULL;
}

gdbg_status *find_recorded_fault(const struct model *model, struct departure *out) {
    const struct capture_run *run = NULL;
    for (uint64_t number = 1; (run = capture_run(model->capture, number)); number++) {
        SCOPED(named_tensors) arrays = {0};
        TRY(capture_file_read(&run->recorded, &arrays));
        for (size_t i = 0; i < arrays.list.count; i++) {
            gdbg_tensor *value = arrays.list.items[i].tensor;
            if (!dtype_is_float(value->dtype) || tensor_is_finite(NULL, value)) continue;
            *out = (struct departure){number, .shape = value->shape};
            while (isfinite(out->recorded = tensor_double_at(value, out->index))) out->index++;
            return find_recorded(model, arrays.list.items[i].name, &out->tensor);
        }
        if (!run->error) continue;
        *out = (struct departure){number, DEPARTS_BY_FINISHING};
        break;
    }
    return NULL;
}

// Words

static bool is_about_numbers(const struct departure *departure) {
    return departure->kind == DEPARTS_IN_VALUE && (departure->recorded != departure->replayed);
}

void departure_write_recorded(const struct model *model, const struct departure *departure, struct text *out) {
    text_printf(out, "in %s, the framework ", RUN_TEXT(model, departure->run));
    if (departure->kind == DEPARTS_BY_FAILING) {
        text_add(out, "raised nothing");
        return;
    }
    if (departure->kind == DEPARTS_BY_FINISHING) {
        const char *error = capture_run(model->capture, departure->run)->error;
        text_printf(out, "raised \"%.*s\"", BYTES_ARGS(((struct bytes){error, strcspn(error, "\n")})));
        return;
    }
    text_add(out, "got ");
    const char *key = edge_key(departure->tensor);
    if (key)
        text_add(out, key);
    else
        text_add_edge_name(out, departure->tensor);
    if (departure->kind == DEPARTS_IN_SHAPE) {
        text_printf(out, " of shape %s", SHAPE_TEXT(&departure->shape));
    } else if (is_about_numbers(departure)) {
        struct shape at = shape_coordinates(&departure->shape, departure->index);
        text_printf(out, "%s = %s", at.rank ? SHAPE_TEXT(&at) : "", NUMBER_BRIEF(departure->recorded));
    }
}

void departure_write(const struct model *model, const struct departure *departure, struct text *out) {
    departure_write_recorded(model, departure, out);
    text_add(out, ", and the replay ");
    if (departure->kind == DEPARTS_BY_FAILING || departure->kind == DEPARTS_BY_FINISHING)
        text_add(out, departure->kind == DEPARTS_BY_FAILING ? "fails" : "does not fail");
    else if (departure->kind == DEPARTS_IN_SHAPE)
        text_printf(out, "gets %s", SHAPE_TEXT(&departure->replayed_shape));
    else
        text_printf(out, "gets %s", is_about_numbers(departure) ? NUMBER_BRIEF(departure->replayed) : "another");
}
