// An axis: where values lie along it, and the round numbers that it is marked with.
#pragma once

#include "base/number.h"

enum scale_choice { SCALE_AUTO, SCALE_LINEAR, SCALE_LOG };
#define SCALE_CHOICES "auto|linear|log"

struct scale {
    double low, high; // finite, and in order
    bool logarithmic;
    double knee; // of a logarithmic scale that reaches 0 or below: it is linear for magnitudes under this; else 0
};

// From 0 at `low` to 1 at `high`; 0.5 if the two are equal.
double scale_position(const struct scale *scale, double value);
// The same in whole steps, from 0 to count - 1.
int scale_step(const struct scale *scale, double value, int count);

enum { MOST_TICKS = 32 };

struct ticks {
    int count;
    struct tick {
        double value;
        char label[NUMBER_SIZE];
    } items[MOST_TICKS]; // rising
    int widest;          // label
};

// At least one, and up to about `wanted`. With `whole`, no fractions.
void scale_ticks(const struct scale *scale, int wanted, bool whole, struct ticks *out);

// The least of 1, 2 and 5 times a power of ten that is at least `least`, which must be above 0.
double round_step(double least);

// Writes a multiple of `step` with the digits that tell it from the next one.
void write_step_label(double value, double step, char label[NUMBER_SIZE]);
