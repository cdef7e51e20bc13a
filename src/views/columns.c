#include "src/views/columns.h"

#include "base/number.h"

#include <ctype.h>
#include <stdio.h>

enum { GAP = 2, TIME_WIDTH = 6, BAR_WIDTH = 7, VALUES_WIDTH = 26, WIDEST_OP = 24, WIDEST_TYPE = 26 };

static size_t digit_count(int64_t number) {
    size_t count = 1;
    for (; number >= 10; number /= 10) count++;
    return count;
}

// The letters that "float32" loses as "f32", and "bfloat16" as "bf16".
static size_t terse_saving(const char *dtype) {
    size_t letters = strcspn(dtype, " 0123456789"), kept = bytes_start_with(bytes_of(dtype), bytes_of("bf")) ? 2 : 1;
    return isdigit((unsigned char)dtype[letters]) && *dtype != 'q' && letters > kept ? letters - kept : 0;
}

void columns_suit(struct columns *wanted, size_t name_width, struct cells cells) {
    wanted->name = MAX(wanted->name, name_width);
    wanted->op = MAX(wanted->op, strlen(cells.op));
    if (cells.note) wanted->type = MAX(wanted->type, strlen(cells.note));
    if (cells.note) wanted->terse_type = MAX(wanted->terse_type, strlen(cells.note));
    if (!cells.entry || cells.note) return;
    const char *dtype = dtype_name(cells.entry->dtype);
    size_t shape = strlen(" []");
    for (int axis = 0; axis < cells.entry->rank; axis++) shape += digit_count(cells.entry->dims[axis]) + (axis > 0);
    wanted->type = MAX(wanted->type, strlen(dtype) + shape);
    wanted->terse_type = MAX(wanted->terse_type, strlen(dtype) - terse_saving(dtype) + shape);
}

// Takes what it can of `*excess` from a column. One that goes altogether gives up its gap too.
static void shrink(size_t *column, size_t least, size_t *excess) {
    if (!*excess || *column <= least) return;
    size_t taken = least ? MIN(*column - least, *excess) : *column + GAP;
    *column -= MIN(taken, *column);
    *excess -= MIN(taken, *excess);
}

static void grow(size_t *column, size_t most, size_t *spare) {
    size_t given = *column ? MIN(most - MIN(*column, most), *spare) : 0;
    *column += given;
    *spare -= given;
}

static size_t total_width(const struct columns *columns) {
    size_t others[] = {columns->time, columns->op, columns->type, columns->bar, columns->values}, total = columns->name;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) total += others[i] ? others[i] + GAP : 0;
    return total;
}

struct columns columns_fit(struct columns wanted, size_t width) {
    struct columns fitted = {wanted.time ? TIME_WIDTH : 0,
                             MAX(wanted.name, strlen("tensor")),
                             MIN(MAX(wanted.op, strlen("op")), WIDEST_OP),
                             MIN(MAX(wanted.type, strlen("dtype, shape")), WIDEST_TYPE),
                             BAR_WIDTH,
                             VALUES_WIDTH};
    size_t excess = total_width(&fitted) - MIN(width, total_width(&fitted));
    if (wanted.usual_name) shrink(&fitted.name, MAX(wanted.usual_name, 26), &excess);
    shrink(&fitted.name, 44, &excess);
    shrink(&fitted.op, 12, &excess);
    shrink(&fitted.values, 22, &excess);
    shrink(&fitted.name, 36, &excess);
    shrink(&fitted.values, 18, &excess);
    shrink(&fitted.time, 0, &excess);
    size_t terse_type = MIN(MAX(wanted.terse_type, strlen("dtype, shape")), WIDEST_TYPE);
    shrink(&fitted.type, terse_type, &excess);
    shrink(&fitted.op, 9, &excess);
    shrink(&fitted.name, 30, &excess);
    shrink(&fitted.op, 0, &excess);
    shrink(&fitted.name, 20, &excess);
    shrink(&fitted.values, 0, &excess);
    shrink(&fitted.name, 12, &excess);
    shrink(&fitted.type, 0, &excess);
    shrink(&fitted.name, 1, &excess);
    fitted.terse = fitted.type < wanted.type;
    if (fitted.terse) fitted.type = MIN(fitted.type, terse_type);
    size_t spare = width - MIN(total_width(&fitted), width);
    grow(&fitted.name, wanted.name, &spare);
    grow(&fitted.op, MIN(wanted.op, WIDEST_OP), &spare);
    grow(&fitted.values, SIZE_MAX, &spare);
    return fitted;
}

// A name of one long word keeps its end.
static void add_end_of_name(struct row *row, const struct row *name, size_t lead_end, size_t width) {
    size_t whole = row_width(name);
    if (whole <= width || lead_end >= row_offset_of(name, 0, width - 1)) {
        row_add_clipped(row, name, width);
        return;
    }
    row_add_part(row, name, 0, lead_end);
    row_add(row, STYLE_QUIET, "…");
    row_add_part(row, name, row_offset_of(name, lead_end, whole - width + 1), name->text.size);
}

void row_add_fitted_name(struct row *row, const struct name_census *names, const struct row *name, size_t lead,
                         size_t width) {
    size_t whole = row_width(name);
    if (whole <= width || lead >= name->spans.count) {
        row_add_clipped(row, name, width);
        return;
    }
    size_t begin = lead ? name->spans.items[lead - 1].end : 0, end = name->spans.items[lead].end;
    struct bytes own = {name->text.data + begin, end - begin};
    size_t room = own.size - MIN(whole - width, own.size);
    if (own.size > 2 && memcmp(own.data + own.size - 2, ":0", 2) == 0) own.size -= 2; // which goes without saying
    SCOPED(row) shorter = {0};
    row_add_part(&shorter, name, 0, begin);
    row_add_short_name(&shorter, names, name->spans.items[lead].style, own, room);
    row_add_part(&shorter, name, end, SIZE_MAX);
    add_end_of_name(row, &shorter, begin, width);
}

void row_add_health_bar(struct row *row, const struct dump_entry *entry, size_t width) {
    if (entry->detail > DETAIL_BAD_COUNTS) return;
    const struct tensor_stats *stats = &entry->stats;
    uint64_t infinite = stats->neg_inf + stats->pos_inf, all = (uint64_t)MAX(dump_entry_count(entry), 0);
    uint64_t signless = entry->detail == DETAIL_BAD_COUNTS ? all - MIN(infinite + stats->nan, all) : 0;
    struct {
        uint64_t count;
        char mark;
        enum style style;
        size_t cells;
    } parts[] = {{stats->negative, '-', STYLE_NAME}, {stats->zero, '0', STYLE_QUIET},
                 {stats->positive, '+', STYLE_GOOD}, {signless, '.', STYLE_GOOD},
                 {infinite, 'I', STYLE_BAD},         {stats->nan, 'N', STYLE_BAD}};
    size_t used = 0;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) used += parts[i].cells = parts[i].count > 0;
    for (; used && used < width; used++) {
        size_t neediest = 0;
        double greatest = 0;
        for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
            double need = (double)parts[i].count / ((double)parts[i].cells + 0.5);
            if (need > greatest) neediest = i;
            greatest = MAX(greatest, need);
        }
        parts[neediest].cells++;
    }
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        for (size_t cell = 0; cell < parts[i].cells; cell++) row_add(row, parts[i].style, "%c", parts[i].mark);
    }
}

void row_add_cell_type(struct row *row, struct cells cells, bool terse) {
    if (cells.note) row_add(row, STYLE_QUIET, "%s", cells.note);
    if (cells.note || !cells.entry) return;
    SCOPED(row) whole = {0};
    row_add_type(&whole, cells.entry);
    const char *text = text_string(&whole.text);
    size_t letters = strcspn(text, " 0123456789");
    row_add_part(row, &whole, 0, letters - (terse ? terse_saving(text) : 0));
    row_add_part(row, &whole, letters, SIZE_MAX);
}

static void add_brief_range(struct row *row, const struct tensor_stats *stats, size_t width) {
    char range[2 * NUMBER_SIZE];
    if ((size_t)snprintf(range, sizeof range, "%.2g to %.2g", stats->min, stats->max) > width)
        snprintf(range, sizeof range, "%.1g to %.1g", stats->min, stats->max);
    row_add(row, STYLE_PLAIN, "%s", range);
}

// The bad counts alone say more than they do with half a range, and two digits more than half a number.
void row_add_cell_values(struct row *row, struct cells cells, size_t width) {
    const struct dump_entry *entry = cells.entry;
    if (cells.bad_tensors && (cells.note || stats_are_finite(&entry->stats))) {
        row_add(row, STYLE_BAD, "nan/inf in %zu", cells.bad_tensors);
        return;
    }
    bool has_range = entry && entry->detail == DETAIL_ALL && stats_finite_count(&entry->stats);
    if (!entry || (cells.note && !has_range)) return;
    SCOPED(row) whole = {0};
    row_add_health(&whole, entry);
    if (row_width(&whole) > width && has_range && stats_are_finite(&entry->stats) && dtype_is_float(entry->dtype)) {
        add_brief_range(row, &entry->stats, width);
        return;
    }
    size_t end = SIZE_MAX;
    for (size_t i = 0; i < whole.spans.count && row_width(&whole) > width; i++) {
        if (whole.spans.items[i].style == STYLE_BAD) end = whole.spans.items[i].end;
    }
    row_add_part(row, &whole, 0, end);
}

// Moves `cell` into the next column, which starts after `*end`.
static void add_cell(struct row *row, size_t *end, size_t width, struct row *cell) {
    if (width) {
        row_pad(row, *end + GAP);
        row_add_clipped(row, cell, width);
        *end += GAP + width;
    }
    row_clear(cell);
}

void columns_draw_heading(const struct columns *columns, const char *name, struct row *row) {
    const struct {
        size_t width;
        const char *title, *order;
    } titles[] = {{columns->time, "    ms", "time"},
                  {columns->name, name, "name"},
                  {columns->op, "op", "op"},
                  {columns->type, "dtype, shape", "size"},
                  {columns->bar, "health", "magnitude"},
                  {columns->values, "values", "magnitude"}};
    for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
        int width = (int)titles[i].width;
        if (!width) continue;
        row_add(row, STYLE_HEADING, "%-*.*s", width + GAP, width, titles[i].title);
        row_link(row, "%s", titles[i].order);
    }
}

void columns_draw(const struct columns *columns, const struct name_census *names, const struct row *name, size_t lead,
                  struct cells cells, struct row *row) {
    double milliseconds = (double)cells.time / 1000;
    if (columns->time)
        row_add(row, STYLE_QUIET, "%*.*f%*s", TIME_WIDTH, milliseconds < 99 ? 3 : milliseconds < 9999, milliseconds,
                GAP, "");
    size_t end = row_width(row) + columns->name;
    row_add_fitted_name(row, names, name, lead, columns->name);

    const struct dump_entry *entry = cells.entry;
    SCOPED(row) cell = {0};
    row_add(&cell, STYLE_OP, "%s", cells.op);
    // A long op starts early, if the name leaves it room to be whole.
    size_t early = columns->op ? row_width(&cell) - MIN(columns->op, row_width(&cell)) : 0;
    if (row_width(row) + early > end) early = 0;
    end -= early;
    add_cell(row, &end, columns->op + early, &cell);
    row_add_cell_type(&cell, cells, columns->terse);
    size_t overflow = columns->type ? row_width(&cell) - MIN(columns->type, row_width(&cell)) : 0;
    add_cell(row, &end, columns->type + overflow, &cell);
    if (entry) row_add_health_bar(&cell, entry, columns->bar);
    add_cell(row, &end, columns->bar, &cell);
    size_t values = columns->values - MIN(overflow, columns->values);
    row_add_cell_values(&cell, cells, values);
    add_cell(row, &end, values, &cell);
}
