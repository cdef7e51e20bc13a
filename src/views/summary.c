#include "src/views/summary.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/debugger/queries.h"
#include "src/job/find.h"
#include "src/views/elements.h"
#include "src/watch/visible.h"

#include <inttypes.h>

struct shown_tensor shown_value(struct edge tensor, gdbg_tensor *value, struct thread_pool *pool) {
    struct shown_tensor shown = {{tensor, .value = DUMP_UNINITIALISED}, -1, .value = value};
    struct dump_entry *entry = &shown.entry;
    if (!value) return shown;
    entry->value = dtype_kind(value->dtype) == KIND_OPAQUE ? DUMP_OPAQUE : DUMP_STORED;
    entry->dtype = value->dtype;
    entry->rank = value->shape.rank;
    entry->dims = value->shape.dims;
    entry->size = tensor_size(value);
    tensor_measure(pool, value, &entry->stats);
    return shown;
}

struct shown_tensor shown_live(const struct debugger *debugger, struct edge tensor, gdbg_tensor *value) {
    struct shown_tensor shown = shown_value(tensor, value, debugger_pool(debugger));
    const struct session *session = debugger_state(debugger).session;
    if (session) shown.entry.device = session_device_of(session, tensor.node);
    return shown;
}

struct shown_tensor shown_entry(const struct dump_entry *entry) {
    return (struct shown_tensor){*entry, dump_entry_iteration(entry)};
}

struct dump_entry shown_described(const struct shown_tensor *shown, struct text *storage) {
    struct dump_entry entry = shown->entry;
    if (entry.description || !shown->value || shown->value->dtype != DT_VARIANT) return entry;
    describe_opaque(NULL, shown->value, storage);
    entry.description = storage->data;
    return entry;
}

static void write_name(const struct shown_tensor *shown, struct text *out) {
    struct edge tensor = shown->entry.tensor;
    text_add_edge_name(out, (struct edge){tensor.node, shown->is_variable ? -1 : tensor.slot});
}

static void write_shape(struct json *json, const struct dump_entry *entry) {
    struct shape shape = dump_entry_shape(entry);
    if (shape_is_known(&shape)) {
        json_ints(json, "shape", shape.dims, (size_t)shape.rank);
        return;
    }
    if (shape.rank != SHAPE_UNKNOWN) json_int(json, "rank", shape.rank);
    if (dump_entry_count(entry) >= 0) json_int(json, "size", dump_entry_count(entry));
}

static bool has_health(const struct dump_entry *entry) {
    return entry->detail == DETAIL_ALL ? dtype_is_numeric(entry->dtype) : entry->detail != DETAIL_NONE;
}

void health_json(struct json *json, const struct tensor_stats *stats, enum dump_detail detail) {
    if (detail == DETAIL_FLAG) json_bool(json, "has_inf_or_nan", !stats_are_finite(stats));
    if (detail <= DETAIL_NAN_COUNT) json_uint(json, "nan", stats->nan);
    if (detail > DETAIL_BAD_COUNTS) return;
    json_uint(json, "pos_inf", stats->pos_inf);
    json_uint(json, "neg_inf", stats->neg_inf);
    if (detail != DETAIL_ALL || !stats_finite_count(stats)) return;
    json_double(json, "min", stats->min);
    json_double(json, "max", stats->max);
    json_double(json, "mean", stats->mean);
}

void summary_json(struct json *json, const struct shown_tensor *shown, size_t most) {
    if (!json) return;
    const struct dump_entry *entry = &shown->entry;
    const struct node *node = entry->tensor.node;
    if (node) {
        SCOPED(text) name = {0};
        write_name(shown, &name);
        json->text.failed |= name.failed;
        json_text(json, "name", text_string(&name));
        json_text(json, "key", shown->is_variable ? NULL : edge_key(entry->tensor));
        json_text(json, "op", node->op->name);
        json_text(json, "function", node->graph->name);
    }
    json_text(json, "device", entry->device);
    if (shown->iteration >= 0) json_int(json, "iteration", shown->iteration);
    if (entry->dtype != DT_INVALID) json_text(json, "dtype", dtype_name(entry->dtype));
    if (entry->value == DUMP_UNINITIALISED) {
        json_bool(json, "initialised", false);
        return;
    }
    write_shape(json, entry);
    SCOPED(text) description = {0};
    json_text(json, entry->value == DUMP_DAMAGED ? "damage" : "description",
              shown_described(shown, &description).description);
    if (has_health(entry)) health_json(json, &entry->stats, entry->detail);
    if (shown->value && entry->value != DUMP_OPAQUE) elements_json(json, shown->value, most);
}

static void add_linked_name(struct row *row, const struct shown_tensor *shown, const char *title) {
    SCOPED(text) name = {0};
    write_name(shown, &name);
    row_add(row, stats_are_finite(&shown->entry.stats) ? STYLE_NAME : STYLE_BAD, "%s",
            title ? title : text_string(&name));
    const char *function = shown->entry.tensor.node->graph->name;
    SCOPED(text) full_name = {0};
    text_printf(&full_name, "%s%s%s", function ? function : "", function ? "/" : "", text_string(&name));
    row_link_name(row, "pt", text_string(&full_name));
}

void row_add_tensor_name(struct row *row, const struct shown_tensor *shown) { add_linked_name(row, shown, NULL); }

void row_add_tensor_title(struct row *row, const struct shown_tensor *shown) {
    add_linked_name(row, shown, edge_title(shown->entry.tensor));
}

void row_add_node_name(struct row *row, const struct node *node) {
    SCOPED(text) name = {0};
    node_write_name(node, &name);
    row_add(row, STYLE_NAME, "%s", node->name);
    row_link_name(row, "ni", text_string(&name));
}

void row_add_node_with_value(struct row *row, const struct node *node, uint64_t run) {
    if (!node->output_count) {
        row_add_node_name(row, node);
        return;
    }
    SCOPED(text) command = {0};
    SCOPED(text) name = {0};
    text_add(&command, "pt");
    if (run) text_printf(&command, " --run %" PRIu64, run);
    tensor_write_name((struct edge){node, 0}, &name);
    row_add(row, STYLE_NAME, "%s", node->name);
    row_link_name(row, text_string(&command), text_string(&name));
}

static void add_range(struct row *row, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    uint64_t finite = stats_finite_count(stats);
    bool whole = dtype_is_integer(entry->dtype) && stats->min > -1e15 && stats->max < 1e15;
    if (entry->dtype == DT_BOOL && finite == 1)
        row_add(row, STYLE_PLAIN, "%s", stats->zero ? "false" : "true");
    else if (entry->dtype == DT_BOOL)
        row_add(row, STYLE_PLAIN, "%" PRIu64 " of %" PRIu64 " true", stats->positive, finite);
    else {
        const char *prefix = finite > 1 && stats->min == stats->max ? "all " : "";
        row_add(row, STYLE_PLAIN, "%s%s", dtype_is_complex(entry->dtype) ? "magnitude " : "", prefix);
        if (whole)
            row_add(row, STYLE_PLAIN, "%.0f", stats->min);
        else
            row_add(row, STYLE_PLAIN, "%s", NUMBER_BRIEF(stats->min));
        if (stats->min == stats->max) return;
        if (whole)
            row_add(row, STYLE_PLAIN, " to %.0f", stats->max);
        else
            row_add(row, STYLE_PLAIN, " to %s", NUMBER_BRIEF(stats->max));
    }
}

// What a summary says of the elements that it does not count as bad.
static void add_partial_health(struct row *row, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    bool finite = stats_are_finite(stats);
    if (entry->detail == DETAIL_NAN_COUNT)
        row_add(row, STYLE_QUIET, "%s, inf not counted", finite ? "no nan" : "");
    else if (!finite)
        row_add(row, STYLE_QUIET, " of %" PRId64, dump_entry_count(entry));
    else if (entry->detail == DETAIL_COUNTS)
        row_add(row, STYLE_PLAIN, "%" PRIu64 " negative, %" PRIu64 " zero, %" PRIu64 " positive", stats->negative,
                stats->zero, stats->positive);
    else
        row_add(row, STYLE_PLAIN, "finite");
}

void row_add_type(struct row *row, const struct dump_entry *entry) {
    if (entry->value == DUMP_UNINITIALISED) return;
    struct shape shape = dump_entry_shape(entry);
    const char *space = entry->dtype == DT_INVALID ? "" : " ";
    if (*space) row_add(row, STYLE_QUIET, "%s", dtype_name(entry->dtype));
    if (shape.rank != SHAPE_UNKNOWN)
        row_add(row, STYLE_QUIET, "%s%s", space, SHAPE_TEXT(&shape));
    else if (dump_entry_count(entry) >= 0)
        row_add(row, STYLE_QUIET, "%ssize %" PRId64, space, dump_entry_count(entry));
}

void row_add_health(struct row *row, const struct dump_entry *entry) {
    if (entry->value == DUMP_UNINITIALISED) {
        row_add(row, STYLE_WARNING, "not initialised");
        return;
    }
    if (entry->description)
        row_add(row, entry->value == DUMP_DAMAGED ? STYLE_WARNING : STYLE_QUIET, "%s", entry->description);
    else if (entry->detail == DETAIL_NONE)
        row_add(row, STYLE_QUIET, "not recorded");
    if (!has_health(entry)) return;
    const struct tensor_stats *stats = &entry->stats;
    if (entry->detail == DETAIL_FLAG && !stats_are_finite(stats)) {
        row_add(row, STYLE_BAD, "nan or inf");
        return;
    }
    const struct {
        uint64_t count;
        const char *name;
    } bad[] = {{stats->nan, "nan"}, {stats->neg_inf, "-inf"}, {stats->pos_inf, "inf"}};
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
        if (!bad[i].count) continue;
        if (entry->rank == 0)
            row_add(row, STYLE_BAD, "%s", bad[i].name);
        else
            row_add(row, STYLE_BAD, "%s%" PRIu64 " %s", separator, bad[i].count, bad[i].name);
        separator = ", ";
    }
    if (entry->detail != DETAIL_ALL) {
        if (entry->rank != 0 || !*separator) add_partial_health(row, entry);
        return;
    }
    if (!stats_finite_count(stats)) {
        if (!*separator) row_add(row, STYLE_QUIET, "empty");
        return;
    }
    row_add(row, STYLE_PLAIN, "%s", separator);
    add_range(row, entry);
}

void row_add_counts(struct row *row, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    const struct {
        const char *name;
        uint64_t count;
        enum style style;
    } counts[] = {{"nan", stats->nan, STYLE_BAD},
                  {"-inf", stats->neg_inf, STYLE_BAD},
                  {"inf", stats->pos_inf, STYLE_BAD},
                  {"negative", stats->negative},
                  {"zero", stats->zero},
                  {"positive", stats->positive}};
    if (entry->detail != DETAIL_ALL || entry->dtype == DT_BOOL) {
        row_add_health(row, entry);
        return;
    }
    for (size_t i = 0, added = 0; i < ARRAY_SIZE(counts); i++) {
        if (!counts[i].count) continue;
        if (added++) row_add(row, STYLE_PLAIN, ", ");
        row_add(row, counts[i].style, "%" PRIu64 " %s", counts[i].count, counts[i].name);
    }
}

void row_add_moments(struct row *row, const struct dump_entry *entry) {
    const struct tensor_stats *stats = &entry->stats;
    if (entry->detail != DETAIL_ALL || entry->dtype == DT_BOOL || !stats_finite_count(stats)) return;
    const char *const names[] = {"min", " max", " mean", " std"};
    const double values[] = {stats->min, stats->max, stats->mean, stats->std};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        row_add(row, STYLE_QUIET, "%s ", names[i]);
        row_add(row, STYLE_PLAIN, "%s", NUMBER_BRIEF(values[i]));
    }
}

void row_add_place(struct row *row, const struct node *node, int64_t iteration) {
    if (node->graph->name) {
        struct bytes title = function_title(node->graph);
        row_add(row, STYLE_QUIET, " in %.*s", BYTES_ARGS(title));
    }
    if (iteration >= 0) row_add(row, STYLE_QUIET, "%s iteration %" PRId64, node->graph->name ? "," : "", iteration);
}

void row_add_summary(struct row *row, const struct shown_tensor *shown) {
    row_add_tensor_title(row, shown);
    row_add(row, STYLE_PLAIN, "  ");
    row_add_value(row, shown);
}

void row_add_value(struct row *row, const struct shown_tensor *shown) {
    enum { MOST_INLINE = 6 };
    const struct dump_entry *entry = &shown->entry;
    row_add_type(row, entry);
    row_add(row, STYLE_PLAIN, "  ");
    const gdbg_tensor *value = shown->value;
    if (!value || entry->value == DUMP_OPAQUE || value->count == 0 || value->count > MOST_INLINE) {
        SCOPED(text) description = {0};
        struct dump_entry described = shown_described(shown, &description);
        row_add_health(row, &described);
        return;
    }
    for (size_t i = 0; i < value->count; i++) {
        SCOPED(text) element = {0};
        element_write(value, i, &element);
        row_add(row, element_is_bad(value, i) ? STYLE_BAD : STYLE_PLAIN, "%s%s", i ? " " : "", text_string(&element));
    }
}
