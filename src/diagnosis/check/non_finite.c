#include "src/diagnosis/check/non_finite.h"

#include "runtime/graph/names.h"
#include "src/diagnosis/nan/why.h"

#include <inttypes.h>

static void write_harm(const struct verdict *verdict, struct text *out) {
    const struct trace_value *subject = verdict->path.items[verdict->path.count - 1];
    const struct harm_report *search = &verdict->search;
    if (verdict->concern == CONCERN_VARIABLE && subject == verdict->origins.items[0]) {
        text_add(out, "No fetch shows it.");
    } else if (verdict->concern == CONCERN_VARIABLE) {
        text_printf(out, "It comes to the variable %s, and to no fetch so far.", subject->name.node->name);
    } else if (verdict->concern != CONCERN_HIDDEN) {
        text_printf(out, "It comes to %s%s.", EDGE_ARGS(subject->name));
    } else if (search->harm.kind == HARM_SKIPS) {
        text_printf(out, "%s catches it, and so %" PRIu64 " of %" PRIu64 " runs skip their update.",
                    search->harm.node->name, search->skipped.count, search->last_run + 1 - search->first_run);
    } else {
        text_printf(out, "It vanishes in %s (%s), and leaves a wrong number behind.", search->harm.node->name,
                    search->harm.node->op->name);
    }
}

gdbg_status *find_harm(struct debugger *debugger, bool of_all_runs, struct check_report *report, bool *is_clear) {
    SCOPED(verdict) verdict = {0};
    TRY(debugger_why(debugger, &(struct question){.number = ANY_EXECUTION, .of_all_runs = of_all_runs}, &verdict));
    *is_clear = !verdict.origins.count;
    for (size_t i = 0; i < verdict.bystanders.list.count; i++) *is_clear &= verdict.bystanders.list.items[i].cleared;
    if (!verdict.origins.count) return NULL;
    const struct trace_value *origin = verdict.origins.items[0];
    bool is_hidden = verdict.concern == CONCERN_HIDDEN || verdict.concern == CONCERN_VARIABLE;
    const char *remedy = verdict.cause.remedy ? verdict.cause.remedy : "`why` follows it back, with its operands.";
    enum finding_kind hidden = verdict.cause.overflows ? FINDING_HIDDEN_OVERFLOW : FINDING_HIDDEN_NON_FINITE;
    struct finding finding = {is_hidden ? hidden : FINDING_NON_FINITE, value_maker(origin),
                              MAX(origin->step ? origin->step->run : origin->trace->first_run, 1),
                              .remedy = arena_string(&report->arena, bytes_of(remedy)),
                              .in_source = verdict.cause.forward};
    TRY(ALLOCATED(finding.remedy));
    SCOPED(text) harm = {0};
    write_harm(&verdict, &harm);
    TRY(text_status(&harm));
    return report_add(report, finding, "%s starts here: %s. %s", badness_name(origin->bad),
                      text_string(&verdict.cause.words), harm.data);
}
