#include "src/watch/filter.h"

#include "base/suggest.h"
#include "dumps/read/reader.h"
#include "runtime/graph/names.h"

#include <ctype.h>

static struct tensor_stats stats_of(const struct filter_subject *subject) {
    struct tensor_stats stats = {0};
    if (subject->value) tensor_measure(subject->others.pool, subject->value, &stats);
    return subject->value ? stats : subject->entry->stats;
}

static enum dtype dtype_of(const struct filter_subject *subject) {
    return subject->value ? subject->value->dtype : subject->entry->dtype;
}

static bool is_finite(const struct filter_subject *subject) {
    return subject->value ? tensor_is_finite(subject->others.pool, subject->value)
                          : stats_are_finite(&subject->entry->stats);
}

static enum dump_detail detail_of(const struct filter_subject *subject) {
    return subject->value ? DETAIL_ALL : subject->entry->detail;
}

static gdbg_status *unrecorded(const char *what) {
    return status_new(GDBG_UNAVAILABLE, "the dump does not record its `%s`", what);
}

// Built-in filters

static gdbg_status *test_inf_or_nan(const struct filter *filter, const struct filter_subject *subject, bool *passes) {
    *passes = (subject->fetched || !filter->fetches_only) && !is_finite(subject);
    return NULL;
}

static gdbg_status *test_nan(const struct filter *filter, const struct filter_subject *subject, bool *passes) {
    (void)filter;
    if (detail_of(subject) == DETAIL_FLAG && !is_finite(subject)) return unrecorded("nan");
    *passes = !is_finite(subject) && stats_of(subject).nan;
    return NULL;
}

static gdbg_status *test_all_zero(const struct filter *filter, const struct filter_subject *subject, bool *passes) {
    (void)filter;
    if (detail_of(subject) > DETAIL_COUNTS) return unrecorded("zeros");
    struct tensor_stats stats = stats_of(subject);
    *passes = stats.zero && stats_are_finite(&stats) && stats_finite_count(&stats) == stats.zero;
    return NULL;
}

static const struct filter built_in[] = {
    {"has_inf_or_nan", "holds a NaN or an infinity", false, NEEDS_FINITENESS, test_inf_or_nan},
    {"has_nan", "holds a NaN", false, NEEDS_STATISTICS, test_nan},
    {"all_zero", "is not empty, and holds only zeros", false, NEEDS_STATISTICS, test_all_zero},
    {"bad_fetch", "is fetched, and holds a NaN or an infinity", true, NEEDS_FINITENESS, test_inf_or_nan},
};

// Expressions

enum filter_variable {
    NAME,
    NODE,
    OP,
    DEVICE,
    DTYPE,
    SHAPE,
    SIZE,
    NAN_COUNT,
    INF_COUNT,
    ZEROS,
    LEAST,
    GREATEST,
    MEAN,
    STD,
    VALUE
};
const char *const filter_variables[] = {"name", "node",  "op",  "device", "dtype", "shape", "size",  "nan",
                                        "inf",  "zeros", "min", "max",    "mean",  "std",   "value", NULL};

struct filter_evaluation {
    const struct filter_subject *subject;
    struct tensor_stats stats;
    bool measured;
};

static gdbg_status *string_scalar(const char *string, gdbg_tensor **out) {
    return tensor_from(DT_STRING, SCALAR_SHAPE, (struct bytes[]){bytes_of(string)}, out);
}

static gdbg_status *statistic(struct filter_evaluation *evaluation, enum filter_variable variable, gdbg_tensor **out) {
    if (!evaluation->measured) evaluation->stats = stats_of(evaluation->subject);
    evaluation->measured = true;
    const struct tensor_stats *stats = &evaluation->stats;
    const uint64_t counts[] = {stats->nan, stats->neg_inf + stats->pos_inf, stats->zero};
    if (variable < LEAST) return tensor_from(DT_INT64, SCALAR_SHAPE, &counts[variable - NAN_COUNT], out);
    const double moments[] = {stats->min, stats->max, stats->mean, stats->std}, none = __builtin_nan("");
    return tensor_from(DT_FLOAT64, SCALAR_SHAPE, stats_finite_count(stats) ? &moments[variable - LEAST] : &none, out);
}

static gdbg_status *tensor_name(struct edge tensor, gdbg_tensor **out) {
    SCOPED(text) name = {0};
    text_add_edge_name(&name, tensor);
    TRY(text_status(&name));
    return string_scalar(name.data, out);
}

// A dump that TensorFlow wrote may hold less than the whole of a tensor.
static bool is_recorded(const struct filter_subject *subject, enum filter_variable variable) {
    if (subject->value) return true;
    const struct dump_entry *entry = subject->entry;
    struct shape shape = dump_entry_shape(entry);
    switch (variable) {
    case NAME:
    case NODE:
    case OP:
    case DEVICE: return true;
    case DTYPE: return entry->dtype != DT_INVALID;
    case SHAPE: return shape_is_known(&shape);
    case SIZE: return dump_entry_count(entry) >= 0;
    case NAN_COUNT: return entry->detail <= DETAIL_NAN_COUNT;
    case INF_COUNT: return entry->detail <= DETAIL_BAD_COUNTS;
    case ZEROS: return entry->detail <= DETAIL_COUNTS;
    default: return entry->detail == DETAIL_ALL;
    }
}

static gdbg_status *read_value(const struct filter_subject *subject, gdbg_tensor **out) {
    AUTO(gdbg_status) error = dump_read_tensor(subject->dump, subject->entry, out);
    if (!error || error->code == GDBG_RESOURCE_EXHAUSTED || error->code == GDBG_CANCELLED) return STEAL(error);
    return status_new(GDBG_UNAVAILABLE, "%s", error->message);
}

static gdbg_status *read_variable(void *context, size_t index, gdbg_tensor **out) {
    struct filter_evaluation *evaluation = context;
    const struct filter_subject *subject = evaluation->subject;
    if (!is_recorded(subject, (enum filter_variable)index)) return unrecorded(filter_variables[index]);
    struct shape shape = subject->value ? subject->value->shape : dump_entry_shape(subject->entry);
    int64_t count = subject->value ? (int64_t)subject->value->count : dump_entry_count(subject->entry);
    switch ((enum filter_variable)index) {
    case NAME: return tensor_name(subject->tensor, out);
    case NODE: return string_scalar(subject->tensor.node->name, out);
    case OP: return string_scalar(subject->tensor.node->op->name, out);
    case DEVICE: return string_scalar(subject->device, out);
    case DTYPE: return string_scalar(dtype_name(dtype_of(subject)), out);
    case SHAPE: return tensor_from(DT_INT64, SHAPE(MAX(shape.rank, 0)), shape.dims, out);
    case SIZE: return tensor_from(DT_INT64, SCALAR_SHAPE, &count, out);
    case VALUE:
        if (!subject->value) return read_value(subject, out);
        *out = tensor_retain(subject->value);
        return NULL;
    default: return statistic(evaluation, (enum filter_variable)index, out);
    }
}

static gdbg_status *read_other(void *context, const char *reference, gdbg_tensor **out) {
    const struct expr_scope *others = &((const struct filter_evaluation *)context)->subject->others;
    if (!others->tensor)
        return INVALID("`%s` is not at hand: under `run -f` a filter sees only its own tensor", reference);
    return others->tensor(others->context, reference, out);
}

// A test of values is not meant for strings, handles and the like, nor `shape[3]` for a matrix: they just do not pass.
static gdbg_status *test_expression(const struct filter *filter, const struct filter_subject *subject, bool *passes) {
    struct filter_evaluation evaluation = {subject};
    struct expr_scope scope = {read_other, read_variable, &evaluation, subject->others.pool};
    AUTO(gdbg_status) status = expr_test(filter->expr, &scope, passes);
    if (!status) return NULL;
    *passes = false;
    enum dump_value value = subject->value ? DUMP_STORED : subject->entry->value;
    if (value == DUMP_UNINITIALISED || value == DUMP_DAMAGED || status->code == GDBG_OUT_OF_RANGE) return NULL;
    if (value != DUMP_SUMMARY && !dtype_is_numeric(dtype_of(subject))) return NULL;
    if (status->code == GDBG_UNAVAILABLE) return STEAL(status);
    return status_prefix(STEAL(status), "the filter %s, on %s%s", filter->name, EDGE_ARGS(subject->tensor));
}

// The set

const struct filter *filters_at(const struct filters *filters, size_t index) {
    if (index < ARRAY_SIZE(built_in)) return &built_in[index];
    index -= ARRAY_SIZE(built_in);
    return index < filters->added.count ? &filters->added.items[index] : NULL;
}

gdbg_status *filters_find(const struct filters *filters, const char *name, const struct filter **out) {
    struct suggestions near = {.wanted = bytes_of(name)};
    const struct filter *found = NULL;
    for (size_t i = 0; filters_at(filters, i); i++) {
        if (strcmp(filters_at(filters, i)->name, name) == 0) found = filters_at(filters, i); // a program's comes later
        suggestions_offer(&near, filters_at(filters, i)->name);
    }
    if (found) {
        *out = found;
        return NULL;
    }
    return suggestions_attach(&near,
                              status_new(GDBG_NOT_FOUND, "there is no filter named '%s'; see `filter list`", name));
}

static gdbg_status *check_spelling(struct bytes name) {
    bool well_formed = name.size > 0 && name.data[0] != '-';
    for (size_t i = 0; i < name.size; i++)
        well_formed &= isalnum((unsigned char)name.data[i]) || strchr("_-.", name.data[i]);
    if (!well_formed) return INVALID("'%.*s' cannot name a filter: use letters, digits and _", BYTES_ARGS(name));
    return NULL;
}

static gdbg_status *check_name(struct bytes name) {
    TRY(check_spelling(name));
    for (size_t i = 0; i < ARRAY_SIZE(built_in); i++) {
        if (bytes_is(name, built_in[i].name))
            return INVALID("%s is a built-in filter; choose another name", built_in[i].name);
    }
    return NULL;
}

static gdbg_status *put(struct filters *filters, struct bytes name, struct filter filter) {
    filter.name = arena_string(&filters->strings, name);
    filter.definition = arena_string(&filters->strings, bytes_of(filter.definition));
    TRY(ALLOCATED(filter.name && filter.definition));
    size_t index = 0;
    while (index < filters->added.count && !bytes_is(name, filters->added.items[index].name)) index++;
    if (index == filters->added.count) return VEC_PUSH(&filters->added, filter);
    expr_free(filters->added.items[index].expr);
    filters->added.items[index] = filter;
    return NULL;
}

gdbg_status *filters_add(struct filters *filters, struct bytes name, const char *expression) {
    TRY(check_name(name));
    struct filter filter = {.definition = expression, .test = test_expression};
    TRY(expr_parse(expression, filter_variables, &filter.expr));
    filter.needs = expr_uses_variable(filter.expr, VALUE) ? NEEDS_ELEMENTS : NEEDS_STATISTICS;
    gdbg_status *status = put(filters, name, filter);
    if (status) expr_free(filter.expr);
    return status;
}

gdbg_status *filters_put(struct filters *filters, struct filter filter) {
    TRY(check_spelling(bytes_of(filter.name)));
    return put(filters, bytes_of(filter.name), filter);
}

void filters_free(struct filters *filters) {
    for (size_t i = 0; i < filters->added.count; i++) expr_free(filters->added.items[i].expr);
    free(filters->added.items);
    arena_free(&filters->strings);
    *filters = (struct filters){0};
}
