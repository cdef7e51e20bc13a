// Binary search for each dtype, in search_typed.c.
#pragma once

#include "base/compiler.h"

// For each of `count` values, how many of the `size` sorted elements are below it; with `past_equal`, how many it is
// not below. The two differ for a NaN too.
typedef void search_fn(const void *sorted, size_t size, const void *values, size_t count, bool past_equal,
                       int64_t *out);
search_fn search_f32, search_f64, search_i32, search_i64, search_u64;
