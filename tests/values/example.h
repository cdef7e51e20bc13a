// A value's text, what is known of its target, and the outcome.
#pragma once

#include "src/values/value.h"
#include "tests/support/check.h"
#include "tests/support/tensors.h"

#define ANY_SHAPE \
    { SHAPE_UNKNOWN }

struct example {
    const char *text;
    enum dtype dtype;
    struct shape shape;
    const char *expected; // a tensor, or "! " and words of the error
};

// `text` stands in for the example's own.
static inline void check_example(const char *text, const struct example *example) {
    AUTO(gdbg_tensor) tensor = NULL;
    gdbg_status *status = value_parse(text, &(struct value_target){"x", example->dtype, example->shape}, &tensor);
    if (*example->expected == '!') {
        if (!status) check_failed(__FILE__, __LINE__, "%s was accepted", example->text);
        assert_fails(status, GDBG_INVALID_ARGUMENT, example->expected + 2);
    } else {
        if (!status) status = scan_and_compare(&SCANNER_OF(example->expected), tensor, 0);
        assert_ok(status_prefix(status, "%s", example->text));
    }
}
