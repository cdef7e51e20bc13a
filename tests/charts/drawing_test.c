// What must hold of histograms and heat maps for any tensor on any screen.
#include "runtime/tensor/convert.h"
#include "src/charts/heat_map.h"
#include "src/charts/histogram.h"
#include "tests/support/tensors.h"

#include <float.h>
#include <math.h>

static size_t below(size_t limit) { return (size_t)random_from(0, (int)limit - 1); }

static gdbg_tensor *random_zeros(void) {
    static const int64_t sizes[] = {1, 1, 2, 3, 3, 4, 8, 9, 28, 100, 333, 2000};
    struct shape shape = {0};
    for (size_t axes = below(6), count = 1; axes > 0; axes--) {
        int64_t size = sizes[below(ARRAY_SIZE(sizes))];
        if (count * (size_t)size > 50000) continue;
        count *= (size_t)size;
        shape.dims[shape.rank++] = size;
    }
    gdbg_tensor *tensor = NULL;
    assert_ok(tensor_zeros(DT_FLOAT64, &shape, &tensor));
    return tensor;
}

static struct heat_map arranged(const gdbg_tensor *tensor, enum heat_kind kind) {
    struct heat_map map = {tensor, .kind = kind};
    tensor_measure(NULL, tensor, &map.stats);
    assert_ok(heat_map_arrange(&map, NULL));
    return map;
}

static struct page *drawn(const struct heat_map *map, struct screen screen) {
    struct page *page = NULL;
    assert_ok(page_new(false, &page));
    assert_ok(heat_map_rows(map, screen, page));
    return page;
}

// Returns whether a row above the legend has the letter N.
static bool check_rows(const struct page *page, struct screen screen) {
    bool shows_nan = false;
    SCOPED(row) row = {0};
    for (size_t i = 0; i < page_row_count(page); i++) {
        assert_ok(page_read_row(page, i, &row));
        if (strstr(text_string(&row.text), "N nan")) break;
        shows_nan |= strchr(text_string(&row.text), 'N') != NULL;
        if (screen.columns >= 20) assert_in_range(row_width(&row), 0, screen.columns);
        for (size_t at = 0; !screen.utf8 && at < row.text.size; at++) assert_in_range(row.text.data[at], ' ', '~');
        for (size_t s = 0; !screen.colour && s < row.spans.count; s++)
            assert_false(row.spans.items[s].background.is_set);
    }
    if (screen.rows >= 5) assert_in_range(page_row_count(page), 1, screen.rows);
    return shows_nan;
}

static void one_nan_shows_and_the_map_fits_any_screen(void **state) {
    (void)state;
    for (int trial = 0; trial < 400; trial++) {
        AUTO(gdbg_tensor) tensor = random_zeros();
        double *values = tensor->data;
        for (int i = 0; i < 20; i++) values[below(tensor->count)] = i % 2 ? INFINITY : -DBL_MAX;
        values[trial % 4 ? below(tensor->count) : tensor->count - 1] = NAN;
        struct heat_map map = arranged(tensor, (enum heat_kind)below(3));
        struct screen screen = {1 + below(50), 1 + below(160), below(2), below(2)};
        AUTO(page) page = drawn(&map, screen);
        assert_true(check_rows(page, screen));
    }
}

static void a_character_holds_two_rows_of_a_picture(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("uint8[20,20,3]{iota}");
    struct heat_map map = arranged(tensor, HEAT_AUTO);
    AUTO(page) page = drawn(&map, (struct screen){14, 40, true, true});
    SCOPED(row) row = {0};
    assert_ok(page_read_row(page, 1, &row));
    const struct span *last = &row.spans.items[row.spans.count - 1];
    assert_contains(row.text.data, "▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀");
    assert_memory_equal(&last->foreground, &RGB(57, 58, 59), sizeof(struct rgb));
    assert_memory_equal(&last->background, &RGB(117, 118, 119), sizeof(struct rgb));
}

static void scaling_down_keeps_a_maps_spike_and_averages_a_picture(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = tensor_of("float32[2,2]{0,0,8,0}");
    struct heat_canvas canvas = {1, 1, 1, .smallest_panel = 1, .smallest_element = 1, .largest_element = 1};
    for (enum heat_kind kind = HEAT_MAP; kind <= HEAT_PICTURE; kind++) {
        struct heat_map map = arranged(tensor, kind);
        SCOPED(heat_raster) raster = {0};
        assert_ok(raster_draw(&map, &canvas, &raster));
        assert_float_equal(raster_dot(&raster, 0, 0, 0).level, (kind == HEAT_MAP ? 1 : 0.25), 1e-6);
    }
}

static void one_nan_among_a_million_is_marked_in_an_image(void **state) {
    (void)state;
    AUTO(gdbg_tensor) tensor = NULL;
    assert_ok(tensor_zeros(DT_FLOAT32, SHAPE(1000, 1000), &tensor));
    ((float *)tensor->data)[500500] = NAN;
    struct heat_map map = arranged(tensor, HEAT_AUTO);
    SCOPED(image) image = {0};
    assert_ok(heat_map_image(&map, "", &image));
    size_t red = 0, above_legend = (size_t)image.width * (size_t)(image.height * 3 / 4);
    for (size_t i = 0; i < above_legend; i++) red += memcmp(image.samples + 3 * i, (uint8_t[]){255, 0, 0}, 3) == 0;
    assert_in_range(red, 25, 200);
}

static gdbg_tensor *random_values(enum dtype dtype) {
    int most = dtype == DT_FLOAT64 ? DBL_MAX_10_EXP : dtype == DT_FLOAT32 ? FLT_MAX_10_EXP : 4;
    int top = dtype == DT_INT32 ? (int)below(9) : (int)below(2 * (size_t)most + 12) - most - 11;
    size_t decades = below(2) ? 1 : 1 + below(2 * (size_t)most);
    double offset = below(3) ? -1.7 * (double)below(2) : 1.6,
           spread = offset > 0 ? pow(10, -1 - (double)below(17)) : 1.7 - offset;
    AUTO(gdbg_tensor) wide = NULL;
    assert_ok(tensor_new(DT_FLOAT64, SHAPE(1 + (int64_t)below(60)), &wide));
    for (size_t i = 0; i < wide->count; i++) {
        double value = (offset + spread * (double)below(35) / 34) * pow(10, top - (int)below(decades));
        ((double *)wide->data)[i] = offset > 0 || below(8) ? value : 0;
    }
    gdbg_tensor *tensor = NULL;
    assert_ok(tensor_convert(wide, dtype, &tensor));
    return tensor;
}

static bool holds(const struct bin *bin, double value, enum dtype dtype) {
    double low = dtype == DT_FLOAT32 ? (float)bin->low : bin->low,
           high = dtype == DT_FLOAT32 ? (float)bin->high : bin->high;
    return low <= value && value <= high;
}

static void every_element_is_counted_in_a_bin_that_holds_it(void **state) {
    (void)state;
    const enum dtype dtypes[] = {DT_FLOAT64, DT_FLOAT32, DT_FLOAT16, DT_INT32};
    for (int trial = 0; trial < 2000; trial++) {
        AUTO(gdbg_tensor) tensor = random_values(dtypes[trial % 4]);
        SCOPED(histogram) histogram = {0};
        tensor_measure(NULL, tensor, &histogram.stats);
        int wanted = 1 + (int)below(MOST_BINS);
        assert_ok(histogram_count(NULL, tensor, wanted, (enum scale_choice)below(3), &histogram));
        assert_in_range(histogram.bins.count, 1, wanted + 2);
        uint64_t total = 0;
        for (const struct bin *bin = histogram.bins.items; bin < histogram.bins.items + histogram.bins.count; bin++) {
            uint64_t possible = 0;
            for (size_t i = 0; i < tensor->count; i++)
                possible += holds(bin, tensor_double_at(tensor, i), tensor->dtype);
            if (bin->count > possible)
                fail_msg("trial %d: %s to %s cannot hold so many", trial, bin->low_label, bin->high_label);
            total += bin->count;
        }
        assert_int_equal(total, tensor->count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_nan_shows_and_the_map_fits_any_screen),
        cmocka_unit_test(a_character_holds_two_rows_of_a_picture),
        cmocka_unit_test(scaling_down_keeps_a_maps_spike_and_averages_a_picture),
        cmocka_unit_test(one_nan_among_a_million_is_marked_in_an_image),
        cmocka_unit_test(every_element_is_counted_in_a_bin_that_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
