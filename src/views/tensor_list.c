#include "src/views/tensor_list.h"

#include "base/number.h"
#include "runtime/graph/names.h"
#include "runtime/graph/titles.h"
#include "src/debugger/lookup.h"
#include "src/views/columns.h"

#include <inttypes.h>

// Selecting

struct sorting {
    const struct dump *dump;
    const struct tensor_query *query;
};

static int compare_entries(const void *a, const void *b, void *context) {
    const struct sorting *sorting = context;
    size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const struct dump_entry *x = &sorting->dump->entries.items[i], *y = &sorting->dump->entries.items[j];
    int in_time = (i > j) - (i < j), order = in_time;
    if (sorting->query->sort_key == SORT_SIZE) order = (x->size > y->size) - (x->size < y->size);
    if (sorting->query->sort_key == SORT_OP) order = strcmp(x->tensor.node->op->name, y->tensor.node->op->name);
    if (sorting->query->sort_key == SORT_NAME) order = edge_name_compare(x->tensor, y->tensor, strcmp);
    if (!order) return in_time;
    return sorting->query->reverse ? -order : order;
}

// How a filter fared on a dump that may lack what it asks about.
struct verdicts {
    size_t given, withheld;
    gdbg_status *reason; // for the first that was withheld
};

static void verdicts_free(struct verdicts *verdicts) { status_free(verdicts->reason); }

static gdbg_status *judge(const struct filter *filter, const struct filter_subject *subject, struct verdicts *verdicts,
                          bool *passes) {
    AUTO(gdbg_status) error = filter->test(filter, subject, passes);
    verdicts->given += !error;
    if (!error || error->code != GDBG_UNAVAILABLE) return STEAL(error);
    *passes = false;
    if (verdicts->withheld++ == 0) verdicts->reason = status_prefix(STEAL(error), "%s%s", EDGE_ARGS(subject->tensor));
    return NULL;
}

static gdbg_status *report_withheld(const struct debugger *debugger, const struct filter *filter,
                                    struct verdicts *verdicts) {
    if (!verdicts->withheld) return NULL;
    if (!verdicts->given)
        return status_prefix(STEAL(verdicts->reason), "the filter %s can judge no tensor", filter->name);
    notify(debugger_notifier(debugger), "The filter %s cannot judge %zu tensor%s, such as %s", filter->name,
           verdicts->withheld, PLURAL(verdicts->withheld), verdicts->reason->message);
    return NULL;
}

gdbg_status *tensor_list_select(struct debugger *debugger, const struct tensor_query *query, index_list *out) {
    const struct dump *dump = NULL;
    TRY(debugger_dump(debugger, &dump));
    AUTO_FREE uint8_t *chosen = NULL;
    TRY(NEW(chosen, dump->model->nodes.count));
    TRY(selection_mark_nodes(&query->selection, dump->model, true, chosen));
    SCOPED(verdicts) verdicts = {0};
    for (size_t i = 0; i < dump->entries.count; i++) {
        const struct dump_entry *entry = &dump->entries.items[i];
        bool passes = chosen[entry->tensor.node->id];
        if (passes && query->filter) {
            if (*debugger_notifier(debugger)->interrupt) return status_new(GDBG_CANCELLED, "interrupted");
            struct filter_subject subject = {
                entry->tensor, entry->device,         edge_list_has(&dump->fetches, entry->tensor), NULL, dump,
                entry,         lookup_scope(debugger)};
            TRY(judge(query->filter, &subject, &verdicts, &passes));
        }
        if (passes) TRY(VEC_PUSH(out, i));
    }
    if (out->count && (query->sort_key != SORT_TIME || query->reverse)) {
        qsort_r(out->items, out->count, sizeof *out->items, compare_entries, &(struct sorting){dump, query});
    }
    return report_withheld(debugger, query->filter, &verdicts);
}

// Drawing

enum list_column { TIME, SIZE, OP, NAME, TYPE, HEALTH, COLUMN_COUNT };

struct tensor_table {
    const struct dump *dump;
    const size_t *entries;
    bool numbered;
    size_t starts[COLUMN_COUNT];
};

static void draw_entry(const void *data, size_t index, struct row *row) {
    const struct tensor_table *table = data;
    const struct dump_entry *entry = &table->dump->entries.items[table->entries[index]];
    struct shown_tensor shown = shown_entry(entry);
    if (table->numbered) {
        row_add(row, STYLE_PLAIN, "#%zu", index);
        row_pad(row, table->starts[TIME]);
    }
    row_add(row, STYLE_QUIET, "%8.3f", (double)(entry->time - table->dump->entries.items[0].time) / 1000);
    row_pad(row, table->starts[SIZE]);
    row_add(row, STYLE_QUIET, "%6s", entry->size || entry->value < DUMP_SUMMARY ? NUMBER_BYTES(entry->size) : "");
    row_pad(row, table->starts[OP]);
    row_add(row, STYLE_OP, "%s", entry->tensor.node->op->name);
    row_pad(row, table->starts[NAME]);
    row_add_tensor_name(row, &shown);
    row_pad(row, table->starts[TYPE]);
    row_add_type(row, entry);
    row_pad(row, table->starts[HEALTH]);
    row_add_health(row, entry);
    if (edge_title(entry->tensor)) row_add(row, STYLE_QUIET, " (%s)", edge_title(entry->tensor));
    if (entry->fed) row_add(row, STYLE_QUIET, " (fed)");
    if (entry->value == DUMP_OVER_LIMIT) row_add(row, STYLE_WARNING, " (summary only)");
    row_add_place(row, entry->tensor.node, shown.iteration);
}

// Columns fit what is listed, within reason: a longer cell pushes the rest of its own row along.
static void place_columns(struct tensor_table *table, size_t count, size_t screen) {
    enum { WIDEST_OP = 22, WIDEST_TYPE = 26, HEALTH_ROOM = 20, NARROWEST_NAME = 24 };
    size_t op = strlen("op"), name = strlen("tensor"), type = strlen("dtype, shape");
    for (size_t i = 0; i < count; i++) {
        const struct dump_entry *entry = &table->dump->entries.items[table->entries[i]];
        struct shape shape = dump_entry_shape(entry);
        op = MAX(op, strlen(entry->tensor.node->op->name));
        name = MAX(name, edge_name_size(entry->tensor));
        if (i < 2000) type = MAX(type, strlen(dtype_name(entry->dtype)) + 1 + strlen(SHAPE_TEXT(&shape)));
    }
    size_t *starts = table->starts;
    starts[TIME] = table->numbered ? 7 : 0;
    starts[SIZE] = starts[TIME] + 9;
    starts[OP] = starts[SIZE] + 8;
    starts[NAME] = starts[OP] + MIN(op, WIDEST_OP) + 2;
    type = MIN(type, WIDEST_TYPE);
    size_t others = starts[NAME] + 2 + type + 2 + HEALTH_ROOM;
    starts[TYPE] = starts[NAME] + MIN(name, MAX(screen - MIN(others, screen), NARROWEST_NAME)) + 2;
    starts[HEALTH] = starts[TYPE] + type + 2;
}

static void add_heading(const struct tensor_table *table, struct row *row) {
    static const char *const titles[] = {"  t (ms)", " bytes", "op", "tensor", "dtype, shape", "values"};
    static const char *const keys[] = {"timestamp", "dump_size", "op_type", "tensor_name"};
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        if (table->starts[column]) row_pad(row, table->starts[column]);
        row_add(row, STYLE_HEADING, "%s", titles[column]);
        if (column < ARRAY_SIZE(keys) && !table->numbered) row_link(row, "lt -s %s", keys[column]);
    }
}

static void release_recorder(void *recorder) { recorder_release(recorder); }

gdbg_status *tensor_list_view(struct debugger *debugger, const index_list *entries, size_t count, size_t width,
                              bool numbered, struct page *page) {
    if (count == 0) return NULL;
    struct tensor_table *table = NULL;
    TRY(ARENA_NEW(page_arena(page), table, 1));
    TRY(debugger_dump(debugger, &table->dump));
    TRY(page_hold(page, debugger_hold_dump(debugger), release_recorder));
    TRY(ALLOCATED(table->entries = arena_copy(page_arena(page), entries->items, count, sizeof *entries->items)));
    table->numbered = numbered;
    place_columns(table, count, width);
    add_heading(table, page_row(page));
    page_add_rows(page, count, draw_entry, table);
    return NULL;
}

struct fitted_table {
    const struct dump *dump;
    const size_t *entries;
    struct columns columns;
    struct name_census names;
};

static void draw_fitted_entry(const void *data, size_t index, struct row *row) {
    const struct fitted_table *table = data;
    const struct dump_entry *entry = &table->dump->entries.items[table->entries[index]];
    struct shown_tensor shown = shown_entry(entry);
    SCOPED(row) name = {0};
    row_add_tensor_title(&name, &shown);
    if (shown.iteration >= 0) row_add(&name, STYLE_QUIET, " #%" PRId64, shown.iteration);
    columns_draw(&table->columns, &table->names, &name, 0, (struct cells){entry->tensor.node->op->name, entry}, row);
}

static void release_names(void *names) { name_census_free(names); }

gdbg_status *tensor_list_fitted_view(struct debugger *debugger, const index_list *entries, size_t width,
                                     size_t most_whole, struct page *page) {
    enum { OTHER_COLUMNS = 43 };
    struct fitted_table *table = NULL;
    TRY(ARENA_NEW(page_arena(page), table, 1));
    TRY(debugger_dump(debugger, &table->dump));
    TRY(page_hold(page, &table->names, release_names));
    struct columns wanted = {0};
    for (size_t i = 0; i < entries->count; i++) {
        const struct dump_entry *entry = &table->dump->entries.items[entries->items[i]];
        size_t pass = dump_entry_iteration(entry) >= 0 ? strlen(" #1000") : 0;
        columns_suit(&wanted, edge_name_size(entry->tensor) + pass,
                     (struct cells){entry->tensor.node->op->name, entry});
        if (i % name_census_stride(entries->count) == 0)
            TRY(name_census_add(&table->names, bytes_of(edge_name(entry->tensor).stem)));
    }
    if (entries->count <= most_whole || wanted.name + wanted.op + wanted.type + OTHER_COLUMNS <= width)
        return tensor_list_view(debugger, entries, entries->count, width, false, page);
    TRY(page_hold(page, debugger_hold_dump(debugger), release_recorder));
    TRY(ALLOCATED(table->entries =
                      arena_copy(page_arena(page), entries->items, entries->count, sizeof *entries->items)));
    table->columns = columns_fit(wanted, width - MIN(2, width));
    if (most_whole && table->columns.name < wanted.name)
        page_say(page, STYLE_QUIET, "Names are shortened. They are whole once `lt WORD` leaves %zu or fewer.",
                 most_whole);
    SCOPED(row) heading = {0};
    columns_draw_heading(&table->columns, "tensor", &heading);
    row_add(page_row(page), STYLE_HEADING, "%s", text_string(&heading.text));
    page_add_rows(page, entries->count, draw_fitted_entry, table);
    return NULL;
}

gdbg_status *tensor_list_set_topic(struct debugger *debugger, const struct tensor_query *query,
                                   const index_list *entries, struct topic topic, struct page *page) {
    struct arena *arena = page_arena(page);
    struct tensors_topic *data = NULL;
    TRY(ARENA_NEW(arena, data, 1));
    *data = (struct tensors_topic){.count = entries->count, .sort_key = query->sort_key, .reverse = query->reverse};
    TRY(debugger_dump(debugger, &data->dump));
    TRY(page_hold(page, debugger_hold_dump(debugger), release_recorder));
    TRY(ALLOCATED(data->entries = arena_copy(arena, entries->items, entries->count, sizeof *entries->items)));
    if (query->filter) TRY(ALLOCATED(data->filter = arena_string(arena, bytes_of(query->filter->name))));
    topic.data = data;
    page_set_topic(page, topic);
    return NULL;
}

void tensor_list_json(const struct dump *dump, const index_list *entries, struct json *json) {
    json_open(json, "tensors", '[');
    for (size_t i = 0; json && i < entries->count; i++) {
        struct shown_tensor shown = shown_entry(&dump->entries.items[entries->items[i]]);
        json_open(json, NULL, '{');
        summary_json(json, &shown, 0);
        json_close(json, '}');
    }
    json_close(json, ']');
}
