#include "src/diagnosis/check/report.h"

const char *finding_name(enum finding_kind kind) {
    static const char *const names[FINDING_KIND_COUNT] = {
        [FINDING_HIDDEN_NON_FINITE] = "hidden_non_finite",
        [FINDING_UNSCALED_INPUT] = "unscaled_input",
        [FINDING_INTEGER_OVERFLOW] = "integer_overflow",
        [FINDING_ACCIDENTAL_BROADCAST] = "accidental_broadcast",
        [FINDING_DOUBLE_SOFTMAX] = "double_softmax",
        [FINDING_NOT_LOG_PROBABILITIES] = "not_log_probabilities",
        [FINDING_CONSTANT_AT_ROOT] = "constant_output",
        [FINDING_BLOCKED_GRADIENT] = "no_gradient",
        [FINDING_STALE_GRADIENT] = "stale_gradient",
        [FINDING_EXPLODING] = "exploding",
        [FINDING_HIDDEN_OVERFLOW] = "hidden_non_finite",
        [FINDING_DEAD_UNITS] = "dead_units",
        [FINDING_SATURATED] = "saturated",
        [FINDING_NON_FINITE] = "non_finite",
        [FINDING_VANISHING_GRADIENT] = "vanishing_gradient",
        [FINDING_CONSTANT_OUTPUT] = "constant_output",
        [FINDING_NO_GRADIENT] = "no_gradient",
        [FINDING_NO_UPDATE] = "no_update",
        [FINDING_FROZEN] = "frozen",
        [FINDING_SKIPPED_STEPS] = "skipped_steps",
        [FINDING_FLAT_LOSS] = "flat_loss",
    };
    return names[kind];
}

void check_report_free(struct check_report *report) {
    free(report->findings.items);
    free(report->variables.items);
    free(report->losses.items);
    free(report->skipped_runs.items);
    arena_free(&report->arena);
    *report = (struct check_report){0};
}

gdbg_status *report_add(struct check_report *report, struct finding finding, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    finding.evidence = arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    TRY(ALLOCATED(finding.evidence));
    TRY(VEC_PUSH(&report->findings, finding));
    struct finding *items = report->findings.items;
    size_t at = report->findings.count - 1;
    for (; at && items[at - 1].kind > finding.kind; at--) items[at] = items[at - 1];
    items[at] = finding;
    return NULL;
}

size_t report_count(const struct check_report *report, enum finding_kind kind) {
    size_t count = 0;
    for (size_t i = 0; i < report->findings.count; i++)
        count += report->findings.items[i].kind == kind && !report->findings.items[i].is_note;
    return count;
}

bool report_mentions(const struct check_report *report, enum finding_kind kind) {
    for (size_t i = 0; i < report->findings.count; i++) {
        if (report->findings.items[i].kind == kind) return true;
    }
    return false;
}

size_t report_fault_count(const struct check_report *report) {
    size_t count = 0;
    for (size_t i = 0; i < report->findings.count; i++) count += !report->findings.items[i].is_note;
    return count;
}

bool report_has_harm(const struct check_report *report) {
    return report_count(report, FINDING_HIDDEN_NON_FINITE) || report_count(report, FINDING_HIDDEN_OVERFLOW) ||
           report_count(report, FINDING_NON_FINITE);
}
