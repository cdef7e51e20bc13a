// What a front end can show, and the colours that pictures are drawn in.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A zeroed one is a file: any size, and plain ASCII.
struct screen {
    size_t rows, columns; // that a page may fill
    bool colour, utf8;
};

// A zeroed one is no colour: the terminal's own.
struct rgb {
    uint8_t red, green, blue;
    bool is_set;
};
#define RGB(red, green, blue) ((struct rgb){red, green, blue, true})

// The nearest of xterm's 256 colours, leaving out the first 16, which themes change.
uint8_t rgb_to_256(struct rgb colour);

// Whether the locale's characters are UTF-8.
bool locale_is_utf8(void);
