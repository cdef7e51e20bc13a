// A heat map in text. With colour and UTF-8 a character is two dots, as a half block; otherwise it is one.
#include "src/charts/heat_map.h"

#include <stdio.h>

#define WHITE RGB(255, 255, 255)
#define NO_COLOUR ((struct rgb){0})

static const char shades[] = ".:-=+*#%@";

struct sheet {
    struct heat_raster raster;
    struct screen screen;
    int dots_down; // in a character
    int margin;    // for the rows' numbers
};

static void sheet_free(struct sheet *sheet) { heat_raster_free(&sheet->raster); }

// A flaw is a letter, which no colour in a picture can be mistaken for. `lower` is NULL if there is only one dot.
static void add_character(struct screen screen, struct dot upper, const struct dot *lower, bool is_half,
                          struct row *row) {
    enum flaw flaw = lower ? MAX(upper.flaw, lower->flaw) : upper.flaw;
    if (flaw && screen.colour)
        row_add_coloured(row, WHITE, flaw_looks[flaw].colour, flaw_looks[flaw].letter);
    else if (flaw)
        row_add(row, STYLE_BAD, "%s", flaw_looks[flaw].letter);
    else if (!screen.colour)
        row_add(row, STYLE_PLAIN, "%c", shades[scale_step(&(struct scale){0, 1}, upper.level, (int)strlen(shades))]);
    else if (is_half)
        row_add_coloured(row, upper.colour, lower ? lower->colour : NO_COLOUR, "▀");
    else
        row_add_coloured(row, NO_COLOUR, upper.colour, " ");
}

static size_t panel_column(const struct sheet *sheet, int panel) {
    const struct heat_raster *raster = &sheet->raster;
    return (size_t)sheet->margin + (size_t)(panel % raster->across) * (size_t)(raster->width + 1);
}

// Unless it would run into the one before it.
static void add_label(struct row *row, size_t column, const char *label) {
    if (row->text.size && column <= row_width(row)) return;
    if (column) row_pad(row, column);
    row_add(row, STYLE_QUIET, "%s", label);
}

static void add_column_numbers(const struct sheet *sheet, struct row *row) {
    const struct heat_raster *raster = &sheet->raster;
    size_t columns = raster->map->columns;
    int digits = snprintf(NULL, 0, "%zu", columns - 1);
    size_t step = (size_t)round_step(MAX((digits + 1.0) * (double)columns / raster->width, 1));
    for (size_t column = 0; column < columns; column += step) {
        char label[NUMBER_SIZE];
        size_t x = (size_t)sheet->margin + (size_t)((double)column * raster->width / (double)columns);
        if (x + (size_t)snprintf(label, sizeof label, "%zu", column) < sheet->screen.columns) add_label(row, x, label);
    }
}

static void add_captions(const struct sheet *sheet, int first, int end, struct row *row) {
    const struct heat_raster *raster = &sheet->raster;
    for (int panel = first; panel < end; panel++) {
        SCOPED(text) name = {0};
        heat_map_name_panel(raster->map, raster_first_at(panel, raster->panels, raster->map->panels), &name);
        size_t column = panel_column(sheet, panel);
        if (column + name.size < sheet->screen.columns) add_label(row, column, text_string(&name));
    }
}

static void add_panels(const struct sheet *sheet, int first, int end, struct page *page) {
    const struct heat_raster *raster = &sheet->raster;
    size_t numbered = SIZE_MAX;
    for (int y = 0; y < raster->height; y += sheet->dots_down) {
        struct row *row = page_row(page);
        size_t number = raster_first_at(y, raster->height, raster->map->rows);
        if (sheet->margin && number != numbered) row_add(row, STYLE_QUIET, "%*zu", sheet->margin - 1, number);
        numbered = number;
        for (int panel = first; panel < end; panel++) {
            if (panel_column(sheet, panel)) row_pad(row, panel_column(sheet, panel));
            for (int x = 0; x < raster->width; x++) {
                bool is_half = sheet->dots_down == 2, has_lower = is_half && y + 1 < raster->height;
                struct dot lower = raster_dot(raster, panel, x, y + has_lower);
                add_character(sheet->screen, raster_dot(raster, panel, x, y), has_lower ? &lower : NULL, is_half, row);
            }
        }
    }
}

static void add_legend(const struct heat_map *map, struct screen screen, struct row *row) {
    const struct scale *values = &map->values;
    int steps = values->low == values->high ? 1 : screen.colour ? 16 : (int)strlen(shades);
    if (stats_finite_count(&map->stats)) {
        row_add(row, STYLE_PLAIN, "%s ", NUMBER_BRIEF(values->low));
        for (int i = 0; i < steps; i++) {
            double level = steps > 1 ? (double)i / (steps - 1) : 0.5;
            struct rgb colour = heat_map_colour(map, values->low * (1 - level) + values->high * level);
            add_character(screen, (struct dot){FLAW_NONE, level, colour}, NULL, false, row);
        }
        if (steps > 1) row_add(row, STYLE_PLAIN, " %s", NUMBER_BRIEF(values->high));
    }
    for (enum flaw flaw = FLAW_NAN; flaw > FLAW_NONE; flaw--) {
        if (!flaw_count(&map->stats, flaw)) continue;
        if (row->text.size) row_add(row, STYLE_PLAIN, "   ");
        add_character(screen, (struct dot){flaw}, NULL, false, row);
        row_add(row, STYLE_BAD, " %s", flaw_looks[flaw].name);
    }
}

gdbg_status *heat_map_rows(const struct heat_map *map, struct screen screen, struct page *page) {
    enum { OTHER_ROWS = 3, FEWEST_ROWS = 2, MOST_ROWS = 200, FEWEST_COLUMNS = 4, MOST_COLUMNS = 400 };
    bool halves = screen.colour && screen.utf8, is_single = map->panels == 1;
    SCOPED(sheet) sheet = {.screen = screen, halves ? 2 : 1};
    if (is_single && map->row_axis != NO_AXIS) sheet.margin = snprintf(NULL, 0, "%zu ", map->rows - 1);
    struct heat_canvas canvas = {
        .width = MAX((int)MIN(screen.columns, MOST_COLUMNS) - sheet.margin - 1, FEWEST_COLUMNS),
        .height = MAX((int)MIN(screen.rows, MOST_ROWS) - OTHER_ROWS, FEWEST_ROWS) * sheet.dots_down,
        .dot_height = halves ? 1 : 2,
        .gap_x = 1,
        .gap_y = sheet.dots_down,
        .smallest_panel = 6,
        .smallest_element = 1,
        .largest_element = 4,
        .has_paired_rows = halves,
    };
    TRY(raster_draw(map, &canvas, &sheet.raster));
    for (int first = 0; first < sheet.raster.panels; first += sheet.raster.across) {
        int end = MIN(first + sheet.raster.across, sheet.raster.panels);
        if (!is_single)
            add_captions(&sheet, first, end, page_row(page));
        else if (map->column_axis != NO_AXIS)
            add_column_numbers(&sheet, page_row(page));
        add_panels(&sheet, first, end, page);
    }
    add_legend(map, screen, page_row(page));
    SCOPED(text) note = {0};
    raster_describe(&sheet.raster, &note);
    if (note.size) row_add(page_row(page), STYLE_QUIET, "%s", note.data);
    return text_status(&note);
}
