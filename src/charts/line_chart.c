#include "src/charts/line_chart.h"

#include <math.h>

static const char *const off_scale_names[OFF_SCALE_COUNT] = {"nan/inf", "nan", "inf", "-inf"};

// Scales

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

// Goes by the lower quartile of the magnitudes, so that a line is not thought to span decades just for crossing zero.
static gdbg_status *choose_scale(struct line_chart *chart, enum scale_choice choice) {
    AUTO_VEC(double) sizes = {0};
    for (size_t i = 0; i < chart->count; i++) {
        double size = fmax(fabs(chart->points[i].y[LINE_MIN]), fabs(chart->points[i].y[LINE_MAX]));
        if (size > 0) TRY(VEC_PUSH(&sizes, size));
    }
    if (!sizes.count || choice == SCALE_LINEAR) return NULL;
    qsort(sizes.items, sizes.count, sizeof *sizes.items, compare_doubles);
    double quartile = sizes.items[sizes.count / 4];
    chart->y.logarithmic = choice == SCALE_LOG || sizes.items[sizes.count - 1] / 1000 > quartile;
    double knee = fmax(sizes.items[sizes.count / 20], 1e-300);
    if (chart->y.low <= 0) chart->y.knee = pow(10, floor(log10(knee)));
    return NULL;
}

gdbg_status *line_chart_fit(struct line_chart *chart, enum scale_choice choice) {
    chart->x = (struct scale){chart->points[0].x, chart->points[chart->count - 1].x};
    chart->y = (struct scale){NAN, NAN};
    for (const struct chart_point *point = chart->points; point < chart->points + chart->count; point++) {
        chart->y.low = fmin(chart->y.low, point->y[LINE_MIN]);
        chart->y.high = fmax(chart->y.high, point->y[LINE_MAX]);
        chart->has_spread |= point->y[LINE_MIN] < point->y[LINE_MAX];
        for (int m = 0; m < OFF_SCALE_COUNT; m++) chart->off_scale[m] |= point->off_scale[m];
    }
    chart->has_lines = !isnan(chart->y.low);
    return choose_scale(chart, choice);
}

// Lines as dots, for text and images alike

struct dots {
    int width, height;
    uint8_t *inks;      // by row from the top: the enum line that passes there plus one, or 0
    uint8_t *off_scale; // by column: a bit for each
};

static void dots_free(struct dots *dots) {
    free(dots->inks);
    free(dots->off_scale);
}

struct spot {
    int x, y;
};

static uint8_t *ink_at(const struct dots *dots, int x, int y) { return &dots->inks[y * dots->width + x]; }

static void draw_segment(struct dots *dots, struct spot from, struct spot to, enum chart_line line) {
    int steps = MAX(MAX(abs(to.x - from.x), abs(to.y - from.y)), 1);
    for (int i = 0; i <= steps; i++) {
        double part = (double)i / steps;
        *ink_at(dots, from.x + (int)lround((to.x - from.x) * part), from.y + (int)lround((to.y - from.y) * part)) =
            (uint8_t)(line + 1);
    }
}

static void draw_line(const struct line_chart *chart, enum chart_line line, struct dots *dots) {
    struct spot last = {0};
    for (size_t i = 0; i < chart->count; i++) {
        const struct chart_point *point = &chart->points[i];
        if (isnan(point->y[line])) continue;
        struct spot spot = {scale_step(&chart->x, point->x, dots->width),
                            dots->height - 1 - scale_step(&chart->y, point->y[line], dots->height)};
        draw_segment(dots, i && !isnan(point[-1].y[line]) ? last : spot, spot, line);
        last = spot;
    }
}

static gdbg_status *draw_dots(const struct line_chart *chart, struct dots *dots) {
    TRY(NEW(dots->inks, dots->width * dots->height));
    TRY(NEW(dots->off_scale, dots->width));
    for (int line = chart->has_spread ? 0 : LINE_MEAN; line < LINE_COUNT; line++) draw_line(chart, line, dots);
    for (const struct chart_point *point = chart->points; point < chart->points + chart->count; point++) {
        uint8_t *bits = &dots->off_scale[scale_step(&chart->x, point->x, dots->width)];
        for (int m = 0; m < OFF_SCALE_COUNT; m++) *bits |= (uint8_t)(point->off_scale[m] << m);
    }
    return NULL;
}

static int label_width(const struct line_chart *chart, const struct ticks *ticks) {
    int width = MAX(ticks->widest, (int)strlen(chart->x_name));
    for (int m = 0; m < OFF_SCALE_COUNT; m++) {
        if (chart->off_scale[m]) width = MAX(width, (int)strlen(off_scale_names[m]));
    }
    return width;
}

// Text

// A cell holds two dots by four in Braille, and one by two in ASCII.
struct plot {
    const struct line_chart *chart;
    struct dots dots;
    bool utf8;
    int across, down; // dots in a cell
    int columns, rows, margin;
};

static void plot_free(struct plot *plot) { dots_free(&plot->dots); }

static enum style style_of(enum chart_line line) { return line == LINE_MEAN ? STYLE_NAME : STYLE_OP; }

static void add_cell(const struct plot *plot, int column, int line, struct row *row) {
    static const uint8_t braille_bits[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    unsigned bits = 0, ink = 0;
    for (int y = 0; y < plot->down; y++) {
        for (int x = 0; x < plot->across; x++) {
            unsigned dot = *ink_at(&plot->dots, column * plot->across + x, line * plot->down + y);
            if (dot) bits |= braille_bits[y][x];
            ink = MAX(ink, dot);
        }
    }
    char cell[5] = {' '};
    if (bits && plot->utf8)
        utf8_encode(0x2800 + bits, cell);
    else if (bits)
        cell[0] = (ink == LINE_MEAN + 1 && plot->chart->has_spread ? " ***" : " '.:")[bits];
    row_add(row, ink ? style_of(ink - 1) : STYLE_PLAIN, "%s", cell);
}

static struct row *start_row(const struct plot *plot, const char *label, enum style style, struct page *page) {
    struct row *row = page_row(page);
    row_add(row, style, "%*s ", plot->margin, label);
    row_add(row, STYLE_QUIET, "%s", plot->utf8 ? (*label ? "┤" : "│") : *label ? "+" : "|");
    return row;
}

static void add_off_scale(const struct plot *plot, enum off_scale off_scale, struct page *page) {
    if (!plot->chart->off_scale[off_scale]) return;
    struct row *row = start_row(plot, off_scale_names[off_scale], STYLE_BAD, page);
    for (int x = 0, done = 0; x < plot->dots.width; x++) {
        int column = x / plot->across;
        if (column < done || !(plot->dots.off_scale[x] >> off_scale & 1)) continue;
        row_add(row, STYLE_BAD, "%*s", column + 1 - done, "x");
        done = column + 1;
    }
}

static void add_lines(const struct plot *plot, const struct ticks *ticks, struct page *page) {
    for (int line = 0; line < plot->rows; line++) {
        const char *label = "";
        for (int i = 0; i < ticks->count; i++) {
            int height = scale_step(&plot->chart->y, ticks->items[i].value, plot->dots.height);
            if (plot->rows - 1 - height / plot->down == line) label = ticks->items[i].label;
        }
        int end = 0;
        for (int dot = 0; dot < plot->dots.width * plot->down; dot++) {
            if (*ink_at(&plot->dots, dot, line * plot->down)) end = MAX(end, dot % plot->dots.width / plot->across + 1);
        }
        struct row *row = start_row(plot, label, STYLE_QUIET, page);
        for (int column = 0; column < end; column++) add_cell(plot, column, line, row);
    }
}

static void add_x_axis(const struct plot *plot, struct page *page) {
    struct ticks ticks;
    scale_ticks(&plot->chart->x, plot->columns / 10, true, &ticks);
    int columns[MOST_TICKS] = {0};
    for (int i = 0; i < ticks.count; i++)
        columns[i] = scale_step(&plot->chart->x, ticks.items[i].value, plot->dots.width) / plot->across;
    struct row *row = page_row(page);
    row_add(row, STYLE_QUIET, "%*s %s", plot->margin, "", plot->utf8 ? "└" : "+");
    for (int column = 0, next = 0; column < plot->columns; column++) {
        bool marked = false;
        for (; next < ticks.count && columns[next] <= column; next++) marked = true;
        row_add(row, STYLE_QUIET, "%s", plot->utf8 ? (marked ? "┬" : "─") : marked ? "+" : "-");
    }
    row = page_row(page);
    row_add(row, STYLE_QUIET, "%*s", plot->margin, plot->chart->x_name);
    for (int i = 0; i < ticks.count; i++) {
        int length = (int)strlen(ticks.items[i].label);
        int start = plot->margin + 2 + MIN(columns[i] - length / 2, plot->columns - length);
        if (start <= (int)row_width(row)) continue;
        row_pad(row, (size_t)start);
        row_add(row, STYLE_QUIET, "%s", ticks.items[i].label);
    }
}

gdbg_status *line_chart_rows(const struct line_chart *chart, struct screen screen, struct page *page) {
    enum { FEWEST_ROWS = 3, MOST_ROWS = 24, FEWEST_COLUMNS = 8, MOST_COLUMNS = 200, AXIS_ROWS = 2 };
    SCOPED(plot) plot = {chart, .utf8 = screen.utf8, screen.utf8 ? 2 : 1, screen.utf8 ? 4 : 2};
    int rows = (int)MIN(screen.rows, MOST_ROWS + AXIS_ROWS) - AXIS_ROWS;
    for (int m = 0; m < OFF_SCALE_COUNT; m++) rows -= chart->off_scale[m];
    plot.rows = !chart->has_lines ? 0 : chart->y.low == chart->y.high ? FEWEST_ROWS : MAX(rows, FEWEST_ROWS);
    struct ticks ticks = {0};
    if (chart->has_lines) scale_ticks(&chart->y, plot.rows / 2, false, &ticks);
    plot.margin = label_width(chart, &ticks);
    plot.columns = MAX((int)MIN(screen.columns, MOST_COLUMNS) - plot.margin - 3, FEWEST_COLUMNS);
    plot.dots = (struct dots){plot.columns * plot.across, plot.rows * plot.down};
    TRY(draw_dots(chart, &plot.dots));
    for (int m = 0; m < OFF_SCALE_NEG_INF; m++) add_off_scale(&plot, m, page);
    add_lines(&plot, &ticks, page);
    add_off_scale(&plot, OFF_SCALE_NEG_INF, page);
    add_x_axis(&plot, page);
    return NULL;
}

// Images

#define PALE_BLUE_INK RGB(150, 190, 225)

enum { OFF_SCALE_HEIGHT = LETTER_HEIGHT + 6, GAP = 10 };

static void paint_grid(const struct line_chart *chart, const struct ticks *heights, struct image_box area, int axis,
                       struct image *image) {
    for (int i = 0; i < heights->count; i++) {
        int y = area.y + area.height - 1 - scale_step(&chart->y, heights->items[i].value, area.height);
        image_fill(image, (struct image_box){area.x, y, area.width, 1}, GRID_INK);
        image_write(image, area.x - GAP, y, ANCHOR_END, GREY_INK, heights->items[i].label);
    }
    struct ticks ticks;
    scale_ticks(&chart->x, 8, true, &ticks);
    for (int i = 0; i < ticks.count; i++) {
        int x = area.x + scale_step(&chart->x, ticks.items[i].value, area.width);
        image_fill(image, (struct image_box){x, IMAGE_TOP, 1, axis - IMAGE_TOP}, GRID_INK);
        image_write(image, x, axis + LETTER_HEIGHT, ANCHOR_MIDDLE, GREY_INK, ticks.items[i].label);
    }
    image_fill(image, (struct image_box){area.x, axis, area.width, 1}, GREY_INK);
    image_write(image, area.x + area.width / 2, axis + 5 * LETTER_HEIGHT / 2, ANCHOR_MIDDLE, GREY_INK, chart->x_name);
}

static void paint_dots(const struct dots *dots, struct image_box area, struct image *image) {
    for (int line = 0; line < LINE_COUNT; line++) {
        for (int dot = 0; dot < dots->width * dots->height; dot++) {
            if (dots->inks[dot] != line + 1) continue;
            image_fill(image, (struct image_box){area.x + dot % dots->width - 1, area.y + dot / dots->width - 1, 3, 3},
                       line == LINE_MEAN ? BLUE_INK : PALE_BLUE_INK);
        }
    }
}

gdbg_status *line_chart_image(const struct line_chart *chart, const char *title, struct image *out) {
    TRY(image_init(out, IMAGE_WIDTH, IMAGE_HEIGHT, title));
    struct ticks ticks = {0};
    if (chart->has_lines) scale_ticks(&chart->y, 10, false, &ticks);
    int left = IMAGE_MARGIN + label_width(chart, &ticks) * LETTER_WIDTH + GAP, top = IMAGE_TOP;
    int axis = IMAGE_HEIGHT - IMAGE_MARGIN - 3 * LETTER_HEIGHT, bottom = axis - GAP;
    int middles[OFF_SCALE_COUNT];
    for (int m = 0; m < OFF_SCALE_COUNT; m++) {
        middles[m] = m == OFF_SCALE_NEG_INF ? axis - OFF_SCALE_HEIGHT / 2 : top + OFF_SCALE_HEIGHT / 2;
        if (chart->off_scale[m] && m == OFF_SCALE_NEG_INF) bottom -= OFF_SCALE_HEIGHT;
        if (chart->off_scale[m] && m != OFF_SCALE_NEG_INF) top += OFF_SCALE_HEIGHT;
    }
    struct image_box area = {left, top + GAP, IMAGE_WIDTH - 3 * IMAGE_MARGIN - left, bottom - top - GAP};
    SCOPED(dots) dots = {area.width, area.height};
    TRY(draw_dots(chart, &dots));
    paint_grid(chart, &ticks, area, axis, out);
    paint_dots(&dots, area, out);
    for (int m = 0; m < OFF_SCALE_COUNT; m++) {
        if (chart->off_scale[m]) image_write(out, left - GAP, middles[m], ANCHOR_END, RED_INK, off_scale_names[m]);
        for (int x = 0; x < dots.width; x++) {
            if (dots.off_scale[x] >> m & 1)
                image_fill(out, (struct image_box){left + x - 2, middles[m] - 5, 5, 10}, RED_INK);
        }
    }
    return NULL;
}
