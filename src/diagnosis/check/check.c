#include "src/diagnosis/check/check.h"

#include "base/interrupt.h"
#include "src/debugger/moving.h"
#include "src/diagnosis/check/rules.h"
#include "src/diagnosis/check/sources.h"

#include <inttypes.h>
#include <math.h>

static int compare_places(const void *first, const void *second) {
    const struct variable_figures *a = first, *b = second;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place) : a->node->id - b->node->id;
}

static gdbg_status *list_variables(const struct checkup *checkup) {
    const struct training *training = &checkup->network.training;
    struct check_report *report = checkup->report;
    AUTO_FREE size_t *places = NULL;
    TRY(NEW(places, training->flow.count));
    for (size_t i = 0; i < training->flow.order.count; i++) places[training->flow.order.items[i]] = i;
    for (size_t i = 0; i < training->variables.count; i++) {
        const struct trained_variable *variable = &training->variables.items[i];
        const struct weight_record *weight = &checkup->weights[i];
        tensor_id meeting = network_meeting(&checkup->network, flow_id(&training->flow, variable->value));
        struct variable_figures figures = {variable->name,
                                           variable->value.node,
                                           weight->shape,
                                           meeting == NO_TENSOR ? SIZE_MAX : places[meeting],
                                           NAN,
                                           weight->update_ratio};
        for (size_t run = weight->gradient_norms.count; run-- > 0 && isnan(figures.gradient_norm);)
            figures.gradient_norm = weight->gradient_norms.items[run];
        if (variable->gradient.node) TRY(VEC_PUSH(&report->variables, figures));
    }
    if (report->variables.count)
        qsort(report->variables.items, report->variables.count, sizeof *report->variables.items, compare_places);
    return NULL;
}

// Symptoms, for when no cause has been found.
static gdbg_status *note_symptoms(struct checkup *checkup) {
    struct check_report *report = checkup->report;
    struct loss_course loss = checkup_loss_course(checkup);
    if (report_fault_count(report) || !report->loss.node) return NULL;
    const struct node *node =
        network_node(&checkup->network, flow_original(network_flow(&checkup->network), checkup->loss));
    size_t skipped = report->skipped_runs.count;
    if (4 * skipped > report->run_count) {
        struct finding finding = {FINDING_SKIPPED_STEPS, node, report->skipped_runs.items[0], true,
                                  "A loss scale that starts high skips some runs. If more follow, start it lower."};
        return report_add(report, finding, "%zu of %" PRIu64 " runs skip their update.", skipped, report->run_count);
    }
    if (!loss.is_flat || report->has_made_up_data) return NULL;
    struct finding finding = {FINDING_FLAT_LOSS, node, report->first_run, true,
                              "If it should have fallen by now, try another learning rate, and see that the labels "
                              "belong to their examples."};
    return report_add(report, finding,
                      "The loss starts at %.4g, and is %.4g on average in the last quarter of the runs.", loss.first,
                      loss.late);
}

// Some rules ask what earlier ones have found.
static gdbg_status *judge(struct checkup *checkup) {
    static gdbg_status *(*const rules[])(struct checkup * checkup) = {
        find_accidental_broadcasts, find_double_sigmoid, find_loop_faults, find_blocked_gradients, find_explosion,
        find_uneven_gradients,      find_dead_units,     find_saturation,  find_constant_output,   find_unscaled_input,
        find_idle_variables,        note_symptoms,
    };
    if (!checkup->report->run_count) return NULL;
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
        TRY(interrupt_check());
        TRY(rules[i](checkup));
    }
    return list_variables(checkup);
}

struct check_trip {
    struct checkup *checkup;
    struct debugger *debugger;
    uint64_t runs, failed_run;
};

static gdbg_status *checkup_on_trip(struct driver *driver, void *context) {
    (void)driver;
    struct check_trip *trip = context;
    return checkup_runs(trip->checkup, trip->debugger, trip->runs, &trip->failed_run);
}

gdbg_status *debugger_check(struct debugger *debugger, uint64_t runs, struct check_report *report,
                            uint64_t *failed_run) {
    SCOPED(checkup) checkup = {.report = report, .pool = debugger_pool(debugger), .session = debugger->session};
    TRY(debugger_registry(debugger, &checkup.registry));
    struct check_trip trip = {&checkup, debugger, runs};
    report->model = debugger_model(debugger);
    TRY(debugger_is_live(debugger) ? debugger_side_trip(debugger, checkup_on_trip, &trip)
                                   : checkup_dump(&checkup, debugger));
    *failed_run = trip.failed_run;
    return judge(&checkup);
}
