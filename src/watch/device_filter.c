#include "src/watch/device_filter.h"

struct deferred_test {
    struct dump_entry entry;
    bool fetched;
};

gdbg_status *deferred_tests_add(struct deferred_tests *deferred, const struct subject *subject, bool *passed) {
    const struct filter *filter = deferred->filter;
    const gdbg_tensor *value = subject->value;
    if (value->data || filter->needs == NEEDS_ELEMENTS) {
        TRY(tensor_fetch(value));
        return filter->test(filter, subject, passed);
    }
    struct dump_entry entry = {subject->tensor,      .device = subject->device, .value = DUMP_SUMMARY,
                               .detail = DETAIL_ALL, .dtype = value->dtype,     .rank = value->shape.rank};
    TRY(ALLOCATED(entry.dims =
                      arena_copy(&deferred->shapes, value->shape.dims, (size_t)entry.rank, sizeof *entry.dims)));
    TRY(VEC_RESERVE(&deferred->tests, 1));
    TRY(survey_add(&deferred->survey, value, filter->needs == NEEDS_FINITENESS));
    deferred->tests.items[deferred->tests.count++] = (struct deferred_test){entry, subject->fetched};
    return deferred->tests.count == SURVEY_CAPACITY ? deferred_tests_finish(deferred, passed) : NULL;
}

gdbg_status *deferred_tests_finish(struct deferred_tests *deferred, bool *passed) {
    size_t count = deferred->tests.count;
    if (count == 0) return NULL;
    AUTO_FREE struct tensor_stats *stats = NULL;
    TRY(NEW(stats, count));
    deferred->tests.count = 0;
    TRY(survey_collect(&deferred->survey, stats));
    for (size_t i = 0; i < count && !*passed; i++) {
        struct deferred_test *test = &deferred->tests.items[i];
        test->entry.stats = stats[i];
        struct subject subject = {test->entry.tensor, test->entry.device, test->fetched, .entry = &test->entry};
        TRY(deferred->filter->test(deferred->filter, &subject, passed));
    }
    arena_reset(&deferred->shapes);
    return NULL;
}

void deferred_tests_free(struct deferred_tests *deferred) {
    survey_free(&deferred->survey);
    free(deferred->tests.items);
    arena_free(&deferred->shapes);
}
