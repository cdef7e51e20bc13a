// Follows blame out of a tf.data pipeline, to the function that made an element or the tensor that it was cut from.
#include "src/diagnosis/blame/follow.h"

#include "src/diagnosis/trace/pipelines.h"

static bool is_older_than(const struct data_lineage *lineage, const struct trace *trace) {
    return (lineage->kind == LINEAGE_CALL || lineage->kind == LINEAGE_INPUT) && lineage->run < trace->first_run;
}

// Sets `*passed` unless `trace` lacks the element's source.
static gdbg_status *pass_blame(const struct trace *trace, struct element element, bool *passed) {
    struct element source = pipeline_source(trace, element);
    if (source.value) TRY(value_classify(source.value));
    *passed = source.value && (source.value->elements[source.index] & BAD_ANY);
    if (*passed) blame_element(source.value, source.index, element.value->elements[element.index], element.value);
    return NULL;
}

gdbg_status *follow_delivery(struct trace_value *value) {
    if (!value->elements) blame_maker(value, NO_INDEX, value->blame);
    for (struct element element = {value, 0}; value->elements && element.index < value->tensor->count;
         element.index++) {
        uint8_t marks = value->elements[element.index];
        bool passed = false;
        if (marks & BLAMED) TRY(pass_blame(value->trace, element, &passed));
        if (passed || !(marks & BLAMED)) continue;
        const struct data_lineage *source = pipeline_place(element).lineage;
        if (!is_older_than(source, value->trace))
            blame_maker(value, element.index, marks);
        else if (!value->lead || source->run < value->lead->run)
            value->lead = source;
    }
    return NULL;
}

gdbg_status *follow_lead(struct trace_value *value, const struct trace *earlier) {
    bool any = false;
    for (size_t i = 0; earlier && i < value->tensor->count; i++) {
        bool passed = false;
        if (value->elements[i] & BLAMED) TRY(pass_blame(earlier, (struct element){value, i}, &passed));
        any |= passed;
    }
    for (size_t i = 0; !any && i < value->tensor->count; i++) {
        if (value->elements[i] & BLAMED) blame_maker(value, i, value->elements[i]);
    }
    value->lead = NULL;
    return NULL;
}
