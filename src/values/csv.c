// CSV files as values: finds the block of data among the titles and headers, and gives it the target's shape.
#include "base/file.h"
#include "base/interrupt.h"
#include "src/values/cell.h"
#include "src/values/forms.h"
#include "src/values/table.h"

#include <strings.h>

struct csv_grid {
    struct csv_row *rows;
    size_t height;
    const struct csv_row *header; // the row just above, or NULL
    bool has_headings;            // which is as wide as the data, and so no mere title
};

// Text that is neither a number, a mistyped one nor a word for a missing one.
static bool is_label(struct bytes cell) {
    static const char *const missing[] = {"na", "n/a", "null", "none", "?"};
    for (size_t i = 0; i < ARRAY_SIZE(missing); i++) {
        if (cell.size == strlen(missing[i]) && strncasecmp(cell.data, missing[i], cell.size) == 0) return false;
    }
    if (!cell.size || cell_is_number(cell)) return false;
    if (*cell.data == '#') return !strchr("!?A", cell.data[cell.size - 1]); // a spreadsheet's #DIV/0! and #N/A
    for (size_t i = 0; i < cell.size; i++) {
        char letter = (char)(cell.data[i] | 0x20);
        if (cell.data[i] >= '0' && cell.data[i] <= '9') return false;
        if (letter >= 'a' && letter <= 'z') return true;
    }
    return (unsigned char)*cell.data >= 0x80;
}

// A header is all labels. A title starts with one, and may hold a date or a count, but is not as wide as the data.
static bool is_above_data(const struct csv_row *row, size_t data_width) {
    size_t first = 0, labels = 0, filled = 0;
    while (first < row->width && !row->cells[first].size) first++;
    if (first == row->width) return false;
    for (size_t i = first; i < row->width; i++) {
        filled += row->cells[i].size != 0;
        labels += is_label(row->cells[i]);
    }
    return labels == filled || (is_label(row->cells[first]) && row->width != data_width);
}

static bool is_integer(struct bytes cell, size_t value) {
    char text[24];
    snprintf(text, sizeof text, "%zu", value);
    return bytes_is(cell, text);
}

// The index of a pandas frame, or R's row names, has no heading. If pandas reads that back, it makes one up.
static size_t count_index_columns(const struct csv_row *header) {
    size_t count = 0;
    while (count + 1 < header->width &&
           (!header->cells[count].size || bytes_start_with(header->cells[count], bytes_of("Unnamed: 0"))))
        count++;
    return count;
}

static bool first_column_is_empty(const struct csv_grid *grid) {
    for (size_t i = 0; i < grid->height; i++) {
        if (grid->rows[i].cells[0].size || grid->rows[i].width == 1) return false;
    }
    return grid->height;
}

static void drop_first_column(struct csv_grid *grid) {
    for (size_t i = 0; i < grid->height; i++) {
        grid->rows[i].cells++;
        grid->rows[i].width--;
    }
}

static void drop_first_row(struct csv_grid *grid) {
    grid->header = grid->rows++;
    grid->height--;
}

// Whether a row is "0,1,2" and so on, which is how pandas heads columns that have no names.
static bool counts_columns(const struct csv_row *row, size_t first) {
    for (size_t i = first; i < row->width; i++) {
        if (!is_integer(row->cells[i], i - first)) return false;
    }
    return true;
}

static size_t width_without_empty_end(const struct csv_row *row) {
    size_t width = row->width;
    while (width && !row->cells[width - 1].size) width--;
    return width;
}

// A row of empty cells keeps one, as a sign that values may be missing, unless it comes last and has several.
static void drop_empty_ends(struct csv_grid *grid) {
    for (; grid->height; grid->height--) {
        const struct csv_row *last = &grid->rows[grid->height - 1];
        if (last->width == 1 || width_without_empty_end(last)) break;
    }
    for (size_t i = 0; i < grid->height; i++) grid->rows[i].width = MAX(width_without_empty_end(&grid->rows[i]), 1);
}

static bool is_empty(const struct csv_row *row) { return row->width == 1 && !row->cells[0].size; }

// An empty row is no missing value where a title or a header comes after it, or a title just before it.
static void drop_titles(struct csv_grid *grid) {
    size_t width = grid->height ? grid->rows[grid->height - 1].width : 0;
    for (size_t next = 0; next < grid->height;) {
        const struct csv_row *row = &grid->rows[next++];
        if (is_empty(row) && grid->header && grid->header->width < width) {
            grid->rows++;
            grid->height--;
            next--;
            continue;
        }
        if (is_empty(row)) continue;
        if (!is_above_data(row, width)) return;
        for (; next; next--) drop_first_row(grid);
    }
}

// Looks for signs that data is missing, or has been taken for the header.
static gdbg_status *check_header(const struct csv_grid *grid, const struct csv_table *table) {
    const struct csv_row *header = grid->header;
    struct bytes last = header->cells[header->width - 1];
    if (table->separator != ' ' && header->width > grid->rows->width) {
        return INVALID("line %zu has no value under \"%.*s\"; write a number or nan, or remove that column",
                       grid->rows->line, BYTES_ARGS(last));
    }
    const char *space = memrchr(last.data, ' ', last.size);
    if (table->separator || header == table->rows.items || !space) return NULL;
    if (!cell_is_number((struct bytes){space, (size_t)(last.data + last.size - space)})) return NULL;
    return INVALID("line %zu: \"%.*s\" could be a header or a value; remove the line, or its words", header->line,
                   BYTES_ARGS(last));
}

static gdbg_status *check_widths(const struct csv_grid *grid) {
    const struct csv_row *first = grid->rows;
    for (const struct csv_row *row = first; row < first + grid->height; row++) {
        if (row->width == first->width) continue;
        return INVALID("line %zu, which starts with \"%.*s\", has %zu value%s but line %zu has %zu; fill the gaps, or "
                       "start notes with \"# \"",
                       row->line, BYTES_ARGS(row->cells[0]), row->width, row->width == 1 ? "" : "s", first->line,
                       first->width);
    }
    return NULL;
}

// To skip a row of missing values would put the later rows out of step with those of the other feeds.
static gdbg_status *check_gaps(const struct csv_grid *grid, bool numeric) {
    bool one_column = grid->rows[grid->height - 1].width == 1;
    for (const struct csv_row *row = grid->rows; row < grid->rows + grid->height; row++) {
        size_t line = one_column ? row->blank_above : is_empty(row) ? row->line : 0;
        if (!line) continue;
        return INVALID("line %zu is %s, which could be %s; write %s there, or remove the line", line,
                       one_column ? "blank" : "empty", one_column ? "a missing value" : "a row of missing values",
                       numeric ? "nan" : "\"\"");
    }
    return NULL;
}

// R's write.table, and a frame as pandas prints it, leave no empty heading over the rows' numbers.
static gdbg_status *check_row_numbers(const struct csv_grid *grid) {
    if (grid->header->width < 2 || grid->header->width + 1 != grid->rows->width) return NULL;
    size_t first = is_integer(grid->rows->cells[0], 1);
    for (size_t i = 0; i < grid->height; i++) {
        if (!is_integer(grid->rows[i].cells[0], first + i)) return NULL;
    }
    return INVALID("line %zu has a heading too few, so the first column could be row numbers or data; remove that "
                   "column, or give it a heading",
                   grid->header->line);
}

// Whether the first row is ",0,1": the header of a pandas frame that has an index, and no names for its columns.
static bool starts_with_index_and_numbers(const struct csv_grid *grid) {
    size_t index_columns = count_index_columns(grid->rows);
    return grid->height > 1 && index_columns && grid->rows[1].cells[0].size &&
           counts_columns(grid->rows, index_columns);
}

// Drops titles, headers, an index and empty outer columns.
static gdbg_status *find_numbers(struct csv_grid *grid, const struct csv_table *table) {
    drop_empty_ends(grid);
    drop_titles(grid);
    if (!grid->height) return INVALID("the file has no numbers");
    if (starts_with_index_and_numbers(grid)) drop_first_row(grid);
    TRY(check_gaps(grid, true));
    if (grid->header) TRY(check_header(grid, table));
    if (grid->header) TRY(check_row_numbers(grid));
    grid->has_headings = grid->header && grid->header->width == grid->rows->width;
    if (grid->has_headings) {
        TRY(check_widths(grid));
        for (size_t left = count_index_columns(grid->header); left; left--) drop_first_column(grid);
    }
    while (first_column_is_empty(grid)) drop_first_column(grid);
    return NULL;
}

static bool is_digits(struct bytes cell, size_t from) {
    for (size_t i = from; i < cell.size; i++) {
        if (cell.data[i] < '0' || cell.data[i] > '9') return false;
    }
    return cell.size > from;
}

// Lines such as 1,5 are two columns or one with a decimal comma. They are taken as two unless something suggests one.
static gdbg_status *check_comma_pairs(const struct csv_grid *grid, const struct shape *wanted) {
    int64_t width = wanted->rank > 1 ? wanted->dims[wanted->rank - 1] : SHAPE_UNKNOWN;
    bool one_column = width == 1 || wanted->rank == 0 || (wanted->rank == 1 && grid->height > 1) ||
                      (width != 2 && grid->header && grid->header->width == 1);
    const struct csv_row *pair = NULL;
    for (size_t i = 0; one_column && i < grid->height; i++) {
        const struct csv_row *row = &grid->rows[i];
        if (row->width > 2 || !row->cells[0].size || !is_digits(row->cells[0], *row->cells[0].data == '-')) return NULL;
        if (row->width == 2 && !is_digits(row->cells[1], 0)) return NULL;
        if (row->width == 2 && !pair) pair = row;
    }
    if (!pair) return NULL;
    return INVALID(
        "line %zu: \"%.*s,%.*s\" could be one number or two; use decimal points, or semicolons between columns",
        pair->line, BYTES_ARGS(pair->cells[0]), BYTES_ARGS(pair->cells[1]));
}

static bool all_have_points(const struct csv_row *rows, size_t height) {
    for (size_t i = 0; i < height; i++) {
        if (!memchr(rows[i].cells[0].data, '.', rows[i].cells[0].size)) return false;
    }
    return true;
}

// A first row of 0,1,2 may be pandas's header. Only a tensor with a fixed number of rows can tell. A lone 0 is data,
// as in any list of labels, unless all below it are written as floats.
static gdbg_status *settle_numbered_row(struct csv_grid *grid, const struct shape *wanted) {
    const struct csv_row *first = grid->rows;
    if (grid->has_headings || grid->height < 2 || !counts_columns(first, 0)) return NULL;
    if (first->width == 1 && !all_have_points(first + 1, grid->height - 1)) return NULL;
    int64_t rows = wanted->rank > 0 ? wanted->dims[0] : SHAPE_UNKNOWN;
    if (rows == (int64_t)grid->height) return NULL;
    if (rows == (int64_t)grid->height - 1) {
        drop_first_row(grid);
        return NULL;
    }
    return INVALID("line %zu could be data, or the numbers with which pandas heads columns; if it is a header, remove "
                   "it, and if it is data, write its 0 as 0.0",
                   first->line);
}

// Each row becomes one element of the first axis. The last open dimension after that takes up the rest.
static bool fit_rows(int64_t height, int64_t width, const struct shape *wanted, struct shape *out) {
    *out = *wanted;
    out->dims[0] = height;
    int64_t *open = NULL;
    for (int i = 1; i < out->rank; i++) {
        if (out->dims[i] < 0) *(open = &out->dims[i]) = 1;
        if (out->dims[i] == 0 || width % out->dims[i]) return false;
        width /= out->dims[i];
    }
    if (open) *open = width;
    return (open || width == 1) && shape_compatible(out, wanted);
}

static gdbg_status *choose_shape(const struct csv_grid *grid, const struct shape *wanted, struct shape *out) {
    int64_t height = (int64_t)grid->height, width = (int64_t)grid->rows->width;
    if (wanted->rank > 0 && fit_rows(height, width, wanted, out)) return NULL;
    if (wanted->rank > 0 && (height == 1 || width == 1) && fit_rows(width, height, wanted, out)) return NULL;
    const struct shape wholes[] = {{2, {height, width}}, {3, {1, height, width}}, {4, {1, height, width, 1}}, {0}};
    for (size_t i = 0; i < ARRAY_SIZE(wholes); i++) {
        *out = wholes[i];
        if (shape_compatible(out, wanted) && (out->rank || height * width == 1)) return NULL;
    }
    return INVALID("its %zu by %zu values (rows by columns) do not fit shape %s", grid->height, grid->rows->width,
                   SHAPE_TEXT(wanted));
}

static unsigned find_decimal_marks(const struct csv_grid *grid, char separator) {
    unsigned marks = 0;
    for (const struct csv_row *row = grid->rows; row < grid->rows + grid->height; row++) {
        for (const struct bytes *cell = row->cells; cell < row->cells + row->width; cell++) {
            if (marks != MARK_POINT || memchr(cell->data, ',', cell->size)) marks |= cell_decimal_mark(*cell);
        }
    }
    return marks || separator != ';' ? marks : MARK_POINT | MARK_COMMA; // semicolons hint at decimal commas
}

static gdbg_status *store_cell(struct bytes cell, unsigned marks, gdbg_tensor *tensor, size_t index) {
    struct scalar value = {DT_STRING, .string = cell};
    if (tensor->dtype != DT_STRING) TRY(cell_parse_number(cell, marks, &value));
    // Spreadsheets drop the ".0", so a whole number here may well be a float.
    if (value.dtype == DT_INT64 && dtype_is_float(tensor->dtype))
        value = (struct scalar){DT_FLOAT64, .real = (double)value.integer};
    return scalar_store(&value, tensor, index);
}

static gdbg_status *store_cells(const struct csv_grid *grid, unsigned marks, gdbg_tensor *tensor) {
    size_t index = 0;
    for (const struct csv_row *row = grid->rows; row < grid->rows + grid->height; row++) {
        TRY(interrupt_check());
        for (size_t i = 0; i < row->width; i++) {
            TRY(status_prefix(store_cell(row->cells[i], marks, tensor, index++), "line %zu, value %zu", row->line,
                              i + 1));
        }
    }
    return tensor_seal(tensor);
}

static gdbg_status *parse_csv(struct bytes contents, const struct value_target *target, gdbg_tensor **out) {
    bool numeric = target->dtype != DT_STRING;
    SCOPED(csv_table) table = {0};
    TRY(table_parse(contents, numeric, &table));
    struct csv_grid grid = {table.rows.items, table.rows.count};
    if (!grid.height) return INVALID("the file has no rows");
    TRY(numeric ? find_numbers(&grid, &table) : check_gaps(&grid, false));
    if (numeric && table.separator == ',') TRY(check_comma_pairs(&grid, &target->shape));
    TRY(check_widths(&grid));
    if (numeric) TRY(settle_numbered_row(&grid, &target->shape));
    struct shape shape = {0};
    TRY(choose_shape(&grid, &target->shape, &shape));
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(target->dtype ? target->dtype : DT_FLOAT32, &shape, &tensor));
    TRY(store_cells(&grid, numeric ? find_decimal_marks(&grid, table.separator) : 0, tensor));
    *out = STEAL(tensor);
    return NULL;
}

gdbg_status *csv_read(const char *path, const struct value_target *target, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    AUTO(gdbg_tensor) value = NULL;
    TRY(mapped_file_check(file, status_prefix(parse_csv(file->bytes, target, &value), "%s", path)));
    *out = STEAL(value);
    return NULL;
}
