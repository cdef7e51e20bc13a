// A growable array of any type. A zeroed one is empty; `free(v.items)` ends it.
#pragma once

#include "base/memory.h"

#define VEC(type)                \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

// A vector whose storage is freed when it leaves scope.
#define AUTO_VEC(type) AUTO_FREE VEC(type)

// Makes room for `extra` more elements. Evaluates to a status.
#define VEC_RESERVE(vec, extra)                                        \
    ((vec)->items && (vec)->capacity - (vec)->count >= (size_t)(extra) \
         ? NULL                                                        \
         : VEC_GROWN(vec,                                              \
                     vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (size_t)(extra), sizeof *(vec)->items)))

// Appends one element. Evaluates to a status.
#define VEC_PUSH(vec, ...)                            \
    __extension__({                                   \
        gdbg_status *pushed_ = VEC_RESERVE(vec, 1);   \
        if (!pushed_) {                               \
            (vec)->items[(vec)->count] = __VA_ARGS__; \
            (vec)->count++;                           \
        }                                             \
        pushed_;                                      \
    })

#define VEC_GROWN(vec, block)              \
    __extension__({                        \
        void *grown_ = (block);            \
        if (grown_) (vec)->items = grown_; \
        ALLOCATED(grown_);                 \
    })

// Returns the moved items, or NULL with nothing changed.
MUST_USE void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
