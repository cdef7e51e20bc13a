// Tensors from text such as "float32[2]{1,nan}" (see tests/kernels/README.md), and comparing them.
#pragma once

#include "runtime/tensor/tensor.h"
#include "tests/support/scanner.h"

// The caller owns the result: `AUTO(gdbg_tensor) x = tensor_of("int32[2,3]{iota}");`
#define tensor_of(text) scan_tensor(&SCANNER_OF(text))

// Both are exact: NaN matches NaN, and 0 does not match -0.
#define assert_tensor_equal(got, want) assert_ok(tensors_compare(got, want, 0))
#define assert_tensor_is(got, text) assert_ok(scan_and_compare(&SCANNER_OF(text), got, 0))

enum { USUAL_TOLERANCE = -1 }; // the one that suits the dtype

// Says where the two differ. Of resources and variants only the shapes are compared.
MUST_USE gdbg_status *tensors_compare(const gdbg_tensor *got, const gdbg_tensor *want, double tolerance);

bool scan_is_at_tensor(const struct scanner *scanner);
gdbg_tensor *scan_tensor(struct scanner *scanner);
// The same, with another dtype than int32 for integers that are written without one.
gdbg_tensor *scan_tensor_with(struct scanner *scanner, enum dtype bare_integers);

// Reads a tensor, or the sums that stand for a large one, and compares `got` with it. NULL matches nothing.
MUST_USE gdbg_status *scan_and_compare(struct scanner *scanner, const gdbg_tensor *got, double tolerance);
