// A heat map in pixels.
#include "src/charts/heat_map.h"

#include <stdio.h>

enum { GAP = 8, CAPTION_HEIGHT = LETTER_HEIGHT + GAP, MOST_HEIGHT = 900, MARK = 9 };

// The panel's box, of an area that starts with the first.
static struct image_box panel_box(const struct heat_raster *raster, struct image_box area, int panel) {
    return (struct image_box){area.x + panel % raster->across * (raster->width + GAP),
                              area.y + panel / raster->across * (raster->height + CAPTION_HEIGHT), raster->width,
                              raster->height};
}

// A flaw's dots grow by `spread` on each side, in its own colour unless `ink` is set.
static void paint_flaws(const struct heat_raster *raster, int panel, struct image_box box, int spread, struct rgb ink,
                        struct image *image) {
    for (int y = 0; y < box.height; y++) {
        for (int x = 0; x < box.width; x++) {
            enum flaw flaw = raster_dot(raster, panel, x, y).flaw;
            struct image_box mark = {box.x + x - spread, box.y + y - spread, 2 * spread + 1, 2 * spread + 1};
            if (flaw) image_fill(image, mark, ink.is_set ? ink : flaw_looks[flaw].colour);
        }
    }
}

// A flaw of a few pixels would be overlooked, so it is enlarged and outlined.
static void paint_panel(const struct heat_raster *raster, int panel, struct image_box box, struct image *image) {
    for (int y = 0; y < box.height; y++) {
        for (int x = 0; x < box.width; x++)
            image_fill(image, (struct image_box){box.x + x, box.y + y, 1, 1}, raster_dot(raster, panel, x, y).colour);
    }
    if (stats_are_finite(&raster->map->stats)) return;
    int cell = MIN(box.width / raster->columns, box.height / raster->rows), spread = MAX(MARK - cell, 0) / 2;
    paint_flaws(raster, panel, box, spread + 2, PAPER, image);
    paint_flaws(raster, panel, box, spread, (struct rgb){0}, image);
}

static void paint_caption(const struct heat_raster *raster, int panel, struct image_box box, struct image *image,
                          int *taken) {
    SCOPED(text) name = {0};
    heat_map_name_panel(raster->map, raster_first_at(panel, raster->panels, raster->map->panels), &name);
    int end = box.x + ((int)name.size + 1) * LETTER_WIDTH;
    if (panel % raster->across && (box.x < *taken || end > image->width)) return;
    image_write(image, box.x, box.y - CAPTION_HEIGHT / 2, ANCHOR_START, GREY_INK, text_string(&name));
    *taken = end;
}

// Numbers the columns along the top, or the rows down the left.
static void paint_numbers(size_t count, struct image_box box, bool down, struct image *image) {
    int length = down ? box.height : box.width;
    int each = down ? 2 * LETTER_HEIGHT : (snprintf(NULL, 0, "%zu", count - 1) + 2) * LETTER_WIDTH;
    size_t step = (size_t)round_step(MAX(each * (double)count / length, 1));
    for (size_t i = 0; i < count; i += step) {
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "%zu", i);
        int at = (int)(((double)i + 0.5) * length / (double)count);
        if (down)
            image_write(image, box.x - GAP, box.y + at, ANCHOR_END, GREY_INK, label);
        else
            image_write(image, box.x + at, box.y - CAPTION_HEIGHT / 2, ANCHOR_MIDDLE, GREY_INK, label);
    }
}

// Returns where the next thing may start.
static int paint_words(struct image *image, int x, int y, struct rgb ink, const char *words) {
    image_write(image, x, y, ANCHOR_START, ink, words);
    return x + ((int)strlen(words) + 1) * LETTER_WIDTH;
}

static void paint_legend(const struct heat_map *map, int y, struct image *image) {
    enum { LENGTH = 256 };
    int x = IMAGE_MARGIN, top = y - LETTER_HEIGHT / 2;
    if (stats_finite_count(&map->stats)) {
        x = paint_words(image, x, y, BLACK_INK, NUMBER_BRIEF(map->values.low));
        for (int i = 0; i < LENGTH; i++) {
            double level = (double)i / (LENGTH - 1);
            image_fill(image, (struct image_box){x + i, top, 1, LETTER_HEIGHT},
                       heat_map_colour(map, map->values.low * (1 - level) + map->values.high * level));
        }
        x = paint_words(image, x + LENGTH + LETTER_WIDTH, y, BLACK_INK, NUMBER_BRIEF(map->values.high)) + LETTER_WIDTH;
    }
    for (enum flaw flaw = FLAW_NAN; flaw > FLAW_NONE; flaw--) {
        if (!flaw_count(&map->stats, flaw)) continue;
        image_fill(image, (struct image_box){x, top, LETTER_HEIGHT, LETTER_HEIGHT}, flaw_looks[flaw].colour);
        x = paint_words(image, x + LETTER_HEIGHT + GAP, y, BLACK_INK, flaw_looks[flaw].name) + LETTER_WIDTH;
    }
}

gdbg_status *heat_map_image(const struct heat_map *map, const char *title, struct image *out) {
    bool numbers_rows = map->panels == 1 && map->row_axis != NO_AXIS;
    int left = IMAGE_MARGIN + (numbers_rows ? snprintf(NULL, 0, "%zu", map->rows - 1) * LETTER_WIDTH + GAP : 0);
    struct image_box area = {left, IMAGE_TOP + CAPTION_HEIGHT, IMAGE_WIDTH - 2 * IMAGE_MARGIN - left, MOST_HEIGHT};
    struct heat_canvas canvas = {
        area.width,           area.height, 1, GAP, CAPTION_HEIGHT, .smallest_panel = 64, .smallest_element = 8,
        .largest_element = 48};
    SCOPED(heat_raster) raster = {0};
    TRY(raster_draw(map, &canvas, &raster));
    int legend = panel_box(&raster, area, raster.panels - 1).y + raster.height + 2 * LETTER_HEIGHT, taken = 0;
    SCOPED(text) note = {0};
    raster_describe(&raster, &note);
    TRY(text_status(&note));
    int last_line = legend + (note.size ? CAPTION_HEIGHT : 0);
    TRY(image_init(out, IMAGE_WIDTH, last_line + LETTER_HEIGHT / 2 + IMAGE_MARGIN, title));
    image_write(out, IMAGE_MARGIN, last_line, ANCHOR_START, GREY_INK, text_string(&note));
    for (int panel = 0; panel < raster.panels; panel++) {
        paint_panel(&raster, panel, panel_box(&raster, area, panel), out);
        paint_caption(&raster, panel, panel_box(&raster, area, panel), out, &taken);
    }
    if (numbers_rows) paint_numbers(map->rows, panel_box(&raster, area, 0), true, out);
    if (map->panels == 1 && map->column_axis != NO_AXIS)
        paint_numbers(map->columns, panel_box(&raster, area, 0), false, out);
    paint_legend(map, legend, out);
    return NULL;
}
