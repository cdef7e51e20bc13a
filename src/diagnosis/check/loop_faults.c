// What a capture's recorder saw of the training loop, which lies outside the graph.
#include "src/diagnosis/check/rules.h"

gdbg_status *find_loop_faults(struct checkup *checkup) {
    static const enum finding_kind kinds[] = {FINDING_NOT_LOG_PROBABILITIES, FINDING_BLOCKED_GRADIENT,
                                              FINDING_STALE_GRADIENT, FINDING_NO_UPDATE};
    const struct model *model = checkup->report->model;
    for (size_t i = 0; model->capture && i < model->capture->loop_fault_count; i++) {
        const struct capture_loop_fault *fault = &model->capture->loop_faults[i];
        struct edge tensor;
        TRY(capture_find_tensor(model, fault->tensor, &tensor));
        for (const enum finding_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
            if (strcmp(finding_name(*kind), fault->finding) != 0) continue;
            struct finding finding = {*kind, tensor.node, checkup->report->first_run, fault->is_note, fault->remedy};
            TRY(report_add(checkup->report, finding, "%s", fault->evidence));
        }
    }
    return NULL;
}
