#include "src/charts/scale.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// Halved, so that the distance between any two is finite.
static double stretch(const struct scale *scale, double value) {
    if (!scale->logarithmic) return value / 2;
    if (scale->knee == 0) return log10(value);
    return copysign(log10(fabs(value) / 2 + scale->knee / 2) - log10(scale->knee / 2), value);
}

double scale_position(const struct scale *scale, double value) {
    double low = stretch(scale, scale->low), high = stretch(scale, scale->high);
    return high > low ? fmin(fmax((stretch(scale, value) - low) / (high - low), 0), 1) : 0.5;
}

int scale_step(const struct scale *scale, double value, int count) {
    return (int)lround(scale_position(scale, value) * (count - 1));
}

double round_step(double least) {
    double power = pow(10, floor(log10(fmax(least, DBL_MIN))));
    static const double factors[] = {1, 2, 5};
    for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
        if (factors[i] * power >= least * (1 - 1e-9)) return fmin(factors[i] * power, DBL_MAX);
    }
    return fmin(10 * power, DBL_MAX);
}

void write_step_label(double value, double step, char label[NUMBER_SIZE]) {
    if (fabs(value) < step * 1e-6) value = 0;
    double digits = value == 0 ? 1 : floor(log10(fabs(value))) - floor(log10(step)) + 1;
    if (step >= 1 && fabs(value) < 1e7)
        snprintf(label, NUMBER_SIZE, "%.0f", value);
    else
        snprintf(label, NUMBER_SIZE, "%.*g", (int)fmin(fmax(digits, 1), DBL_DECIMAL_DIG), value);
}

static void add_tick(const struct scale *scale, double value, double step, struct ticks *ticks) {
    double slack = step * 1e-9;
    if (value < scale->low - slack || value > scale->high + slack || !isfinite(value) || ticks->count == MOST_TICKS)
        return;
    struct tick *tick = &ticks->items[ticks->count++];
    tick->value = value;
    write_step_label(value, step, tick->label);
    ticks->widest = MAX(ticks->widest, (int)strlen(tick->label));
}

static void add_even_ticks(const struct scale *scale, int wanted, bool whole, struct ticks *ticks) {
    double step = round_step(fmax(scale->high / wanted - scale->low / wanted, whole ? 1 : DBL_MIN));
    double first = ceil(scale->low / step - 1e-9);
    for (int i = 0; i <= wanted; i++) add_tick(scale, (first + i) * step, step, ticks);
}

static void add_powers(const struct scale *scale, int wanted, struct ticks *ticks) {
    int stride = (int)fmax(ceil((stretch(scale, scale->high) - stretch(scale, scale->low)) / wanted), 1);
    int least = scale->knee > 0 ? (int)lround(log10(scale->knee)) + (stride + 1) / 2 : DBL_MIN_10_EXP;
    for (int power = DBL_MAX_10_EXP; scale->knee > 0 && power >= least; power--) {
        if (power % stride == 0) add_tick(scale, -pow(10, power), pow(10, power), ticks);
    }
    if (scale->knee > 0) add_tick(scale, 0, scale->knee, ticks);
    for (int power = least; power <= DBL_MAX_10_EXP; power++) {
        if (power % stride == 0) add_tick(scale, pow(10, power), pow(10, power), ticks);
    }
}

void scale_ticks(const struct scale *scale, int wanted, bool whole, struct ticks *out) {
    wanted = MAX(MIN(wanted, MOST_TICKS - 2), 1);
    out->count = out->widest = 0;
    if (scale->logarithmic) add_powers(scale, wanted, out);
    if (out->count < 2 && scale->high > scale->low) {
        out->count = out->widest = 0;
        add_even_ticks(scale, wanted, whole, out);
    }
    if (out->count >= 2) return;
    // No two round numbers lie in the range, so its ends will have to do.
    out->count = out->widest = 0;
    double range = scale->high / 2 - scale->low / 2;
    double step = whole ? 1 : fmax(range > 0 ? range / 10 : fabs(scale->low) * 1e-3, DBL_MIN);
    add_tick(scale, scale->low, step, out);
    if (range > 0) add_tick(scale, scale->high, step, out);
}
