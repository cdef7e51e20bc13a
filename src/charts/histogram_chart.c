// Draws a histogram: with bars lying down in text, and standing up in an image.
#include "src/charts/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

// A bin, or the elements of one kind that are not finite.
struct bar {
    const char *low, *high; // `high` is NULL for a single value
    uint64_t count;
    bool is_bad;
};

// With room for the ends that rounding adds.
struct bars {
    struct bar items[MOST_BINS + 8];
    int count;
    uint64_t tallest;
};

static void add_bar(struct bars *bars, struct bar bar) {
    if ((bar.is_bad && !bar.count) || bars->count == (int)ARRAY_SIZE(bars->items)) return;
    bars->items[bars->count++] = bar;
    bars->tallest = MAX(bars->tallest, bar.count);
}

static void list_bars(const struct histogram *histogram, struct bars *bars) {
    add_bar(bars, (struct bar){"-inf", NULL, histogram->stats.neg_inf, true});
    for (size_t i = 0; i < histogram->bins.count; i++) {
        const struct bin *bin = &histogram->bins.items[i];
        add_bar(bars, (struct bar){bin->low_label, bin->high > bin->low ? bin->high_label : NULL, bin->count});
    }
    add_bar(bars, (struct bar){"inf", NULL, histogram->stats.pos_inf, true});
    add_bar(bars, (struct bar){"nan", NULL, histogram->stats.nan, true});
}

// A bar that holds anything can be seen.
static int bar_length(const struct bars *bars, const struct bar *bar, int shortest, int longest) {
    return bar->count ? MAX((int)lround((double)bar->count / (double)bars->tallest * longest), shortest) : 0;
}

// Text

static void draw_bar(struct row *row, enum style style, int eighths, bool utf8) {
    static const char *const ends[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    SCOPED(text) bar = {0};
    for (int i = 0; i < eighths / 8; i++) text_add(&bar, utf8 ? "█" : "#");
    text_add(&bar, utf8 ? ends[eighths % 8] : eighths < 8 ? "|" : "");
    row->text.failed |= bar.failed;
    row_add(row, style, " %s", text_string(&bar));
}

void histogram_rows(const struct histogram *histogram, struct screen screen, struct page *page) {
    enum { SHORTEST = 4, LONGEST = 100 };
    struct bars bars = {0};
    list_bars(histogram, &bars);
    int low = 0, high = 0, digits = MAX(snprintf(NULL, 0, "%" PRIu64, bars.tallest), (int)strlen("count"));
    for (const struct bar *bar = bars.items; bar < bars.items + bars.count; bar++) {
        low = MAX(low, (int)strlen(bar->low));
        if (bar->high) high = MAX(high, (int)(strlen(" to ") + strlen(bar->high)));
    }
    low = MAX(low, (int)strlen("value") - high);
    row_add(page_row(page), STYLE_QUIET, "%*s  %*s", low + high, "value", digits, "count");
    int room = MAX(MIN((int)MIN(screen.columns, INT16_MAX) - low - high - digits - 4, LONGEST), SHORTEST);
    for (const struct bar *bar = bars.items; bar < bars.items + bars.count; bar++) {
        struct row *row = page_row(page);
        enum style style = bar->is_bad ? STYLE_BAD : bar->count ? STYLE_PLAIN : STYLE_QUIET;
        row_add(row, style, "%*s", low, bar->low);
        row_add(row, STYLE_QUIET, "%s", bar->high ? " to " : "");
        row_add(row, style, "%*s", bar->high ? high - (int)strlen(" to ") : high, bar->high ? bar->high : "");
        row_add(row, style, "  %*" PRIu64, digits, bar->count);
        if (bar->count)
            draw_bar(row, bar->is_bad ? STYLE_BAD : STYLE_NAME, bar_length(&bars, bar, 1, 8 * room), screen.utf8);
    }
}

// Images

enum { GAP = 10, BAD_BAR_ROOM = 5 * LETTER_WIDTH };

static int paint_counts(const struct bars *bars, int top, int axis, struct image *image) {
    struct scale scale = {0, (double)bars->tallest};
    struct ticks ticks;
    scale_ticks(&scale, 8, true, &ticks);
    int left = IMAGE_MARGIN + ticks.widest * LETTER_WIDTH + GAP;
    for (int i = 0; i < ticks.count; i++) {
        int y = axis - scale_step(&scale, ticks.items[i].value, axis - top + 1);
        image_fill(image, (struct image_box){left, y, IMAGE_WIDTH - IMAGE_MARGIN - left, 1}, i ? GRID_INK : GREY_INK);
        image_write(image, left - GAP, y, ANCHOR_END, GREY_INK, ticks.items[i].label);
    }
    return left;
}

static void paint_label(struct image *image, int x, int axis, const char *label) {
    image_fill(image, (struct image_box){x, axis, 1, GAP / 2}, GREY_INK);
    image_write(image, x, axis + LETTER_HEIGHT + 2, ANCHOR_MIDDLE, GREY_INK, label);
}

// The bins are `width` each from `left` on. Labels stand evenly, and one of them at zero.
static void paint_ends(const struct histogram *histogram, int left, int width, int widest, int axis,
                       struct image *image) {
    int count = (int)histogram->bins.count, zero = 0;
    int stride = (int)round_step(fmax((widest + 2.0 * LETTER_WIDTH) / width, 1));
    for (int i = count - 1; i >= 0; i--) zero = histogram->bins.items[i].low == 0 ? i : zero;
    for (int i = zero % stride; count && i <= count; i += stride) {
        const struct bin *bin = &histogram->bins.items[MIN(i, count - 1)];
        bool is_range = bin->high > bin->low;
        if (i < count)
            paint_label(image, left + i * width + (is_range ? 0 : width / 2), axis, bin->low_label);
        else if (is_range)
            paint_label(image, left + i * width, axis, bin->high_label);
    }
}

static void paint_bad_bar(const struct bar *bar, struct image_box room, struct image *image) {
    int middle = room.x + room.width / 2;
    image_fill(image, (struct image_box){middle - GAP, room.y, 2 * GAP, room.height}, RED_INK);
    image_write(image, middle, room.y + room.height + LETTER_HEIGHT + 2, ANCHOR_MIDDLE, RED_INK, bar->low);
    image_write(image, middle, room.y - LETTER_HEIGHT, ANCHOR_MIDDLE, RED_INK, NUMBER_BRIEF((double)bar->count));
}

gdbg_status *histogram_image(const struct histogram *histogram, const char *title, struct image *out) {
    TRY(image_init(out, IMAGE_WIDTH, IMAGE_HEIGHT, title));
    struct bars bars = {0};
    list_bars(histogram, &bars);
    int top = IMAGE_TOP + 2 * LETTER_HEIGHT, axis = IMAGE_HEIGHT - IMAGE_MARGIN - 2 * LETTER_HEIGHT;
    int left = paint_counts(&bars, top, axis, out), bins = (int)histogram->bins.count, widest = 0;
    for (const struct bar *bar = bars.items; bar < bars.items + bars.count; bar++)
        widest = MAX(widest, (int)strlen(bar->low) * LETTER_WIDTH);
    int width =
        MAX((IMAGE_WIDTH - IMAGE_MARGIN - left - (bars.count - bins) * BAD_BAR_ROOM - widest) / MAX(bins, 1), 1);
    paint_ends(histogram, left + (histogram->stats.neg_inf ? BAD_BAR_ROOM : 0) + widest / 2, width, widest, axis, out);
    for (int i = 0, x = left, done = 0; i < bars.count; i++) {
        const struct bar *bar = &bars.items[i];
        int height = bar_length(&bars, bar, 2, axis - top);
        if (bar->is_bad)
            paint_bad_bar(bar, (struct image_box){x + (done ? widest : 0), axis - height, BAD_BAR_ROOM, height}, out);
        else
            image_fill(out, (struct image_box){x + widest / 2 + 1, axis - height, MAX(width - 1, 1), height}, BLUE_INK);
        x += bar->is_bad ? BAD_BAR_ROOM : width;
        done += !bar->is_bad;
    }
    return NULL;
}
