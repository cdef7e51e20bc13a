#include "src/watch/device_filter.h"

struct pending_test {
    struct dump_entry entry;
    bool fetched;
};

gdbg_status *device_filter_add(struct device_filter *self, const struct filter_subject *subject, bool *passed) {
    const struct filter *filter = self->filter;
    const gdbg_tensor *value = subject->value;
    if (value->data || filter->needs == NEEDS_ELEMENTS) {
        TRY(tensor_fetch(value));
        return filter->test(filter, subject, passed);
    }
    struct dump_entry entry = {subject->tensor,      .device = subject->device, .value = DUMP_SUMMARY,
                               .detail = DETAIL_ALL, .dtype = value->dtype,     .rank = value->shape.rank};
    TRY(ALLOCATED(entry.dims = arena_copy(&self->shapes, value->shape.dims, (size_t)entry.rank, sizeof *entry.dims)));
    TRY(VEC_RESERVE(&self->tests, 1));
    TRY(survey_add(&self->survey, value, filter->needs == NEEDS_FINITENESS));
    self->tests.items[self->tests.count++] = (struct pending_test){entry, subject->fetched};
    return self->tests.count == SURVEY_CAPACITY ? device_filter_finish(self, passed) : NULL;
}

gdbg_status *device_filter_finish(struct device_filter *self, bool *passed) {
    size_t count = self->tests.count;
    if (count == 0) return NULL;
    AUTO_FREE struct tensor_stats *stats = NULL;
    TRY(NEW(stats, count));
    self->tests.count = 0;
    TRY(survey_collect(&self->survey, stats));
    for (size_t i = 0; i < count && !*passed; i++) {
        struct pending_test *test = &self->tests.items[i];
        test->entry.stats = stats[i];
        struct filter_subject subject = {test->entry.tensor, test->entry.device, test->fetched, .entry = &test->entry};
        TRY(self->filter->test(self->filter, &subject, passed));
    }
    arena_reset(&self->shapes);
    return NULL;
}

void device_filter_free(struct device_filter *self) {
    survey_free(&self->survey);
    free(self->tests.items);
    arena_free(&self->shapes);
}
