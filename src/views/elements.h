// A tensor's elements as text and as JSON.
#pragma once

#include "runtime/tensor/tensor.h"
#include "src/page/json.h"

// A tensor that is too large to show whole keeps this many elements at each end of each axis.
enum { CORNER = 3 };

// How many positions of each axis are kept at each end, so that the corners come to no more than a screenful or so;
// 0 where the whole axis is.
void corners_choose(const struct shape *shape, size_t most, int64_t kept[MAX_RANK]);

// Exactly: a float has as many digits as tell it from its neighbours. A string is quoted, and cut if it is long.
void element_write(const gdbg_tensor *tensor, size_t index, struct text *out);
bool element_is_bad(const gdbg_tensor *tensor, size_t index);

// The member `value`, as nested lists. Past `most` elements, "..." stands for the middle of each long axis, and the
// member `elided` says so. A complex number is {"real": ..., "imag": ...}.
void elements_json(struct json *json, const gdbg_tensor *tensor, size_t most);
