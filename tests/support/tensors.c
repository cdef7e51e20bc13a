#include "tests/support/tensors.h"

#include "runtime/ops/attr.h"
#include "runtime/tensor/convert.h"

#include <complex.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

static void *element_at(const gdbg_tensor *tensor, size_t index) {
    return (char *)tensor->data + index * dtype_size(tensor->dtype);
}

static double complex complex_at(const gdbg_tensor *tensor, size_t index) {
    double complex value = 0;
    convert_elements(&value, DT_COMPLEX128, element_at(tensor, index), tensor->dtype, 1);
    return value;
}

static bool is_inexact(enum dtype dtype) { return dtype_is_float(dtype) || dtype_is_complex(dtype); }

// From 0 up to 1, in 65,536 steps. tools/fill_cases.py has the same formula.
static double random_fraction(uint64_t seed, uint64_t index) {
    uint64_t x = ((seed << 32) + index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (double)(x >> 48) / 65536;
}

// Reading

static void store_number(gdbg_tensor *tensor, size_t index, double real, double imaginary) {
    double complex value = __builtin_complex(is_inexact(tensor->dtype) ? real : floor(real), imaginary);
    convert_elements(element_at(tensor, index), tensor->dtype, &value, DT_COMPLEX128, 1);
}

// Overwrites the defaults in `arguments` with those that are given.
static void scan_arguments(struct scanner *scanner, double *arguments, size_t most) {
    if (!scan_take(scanner, '(')) return;
    for (size_t i = 0; scan_more(scanner, ')'); i++) {
        if (i == most) scan_fail(scanner, "too many arguments");
        arguments[i] = scan_double(scanner);
    }
}

static void fill_iota(struct scanner *scanner, gdbg_tensor *tensor) {
    double start_and_step[] = {0, 1};
    scan_arguments(scanner, start_and_step, 2);
    for (size_t i = 0; i < tensor->count; i++)
        store_number(tensor, i, start_and_step[0] + start_and_step[1] * (double)i, 0);
}

static void fill_random(struct scanner *scanner, gdbg_tensor *tensor) {
    bool inexact = is_inexact(tensor->dtype);
    double arguments[] = {0, inexact ? -1 : 0, inexact ? 1 : tensor->dtype == DT_BOOL ? 2 : 10};
    scan_arguments(scanner, arguments, 3);
    uint64_t seed = (uint64_t)arguments[0];
    double low = arguments[1], range = arguments[2] - low;
    for (size_t i = 0; i < tensor->count; i++) {
        store_number(tensor, i, low + range * random_fraction(seed, i),
                     low + range * random_fraction(seed, tensor->count + i));
    }
}

static int64_t scan_integer(struct scanner *scanner) {
    if (scan_take_word(scanner, "true")) return 1;
    if (scan_take_word(scanner, "false")) return 0;
    char *end = NULL;
    scan_peek(scanner);
    uint64_t value = strtoull(scanner->at, &end, 10);
    if (end == scanner->at) scan_fail(scanner, "expected an integer");
    scanner->at = end;
    return (int64_t)value;
}

static void scan_element(struct scanner *scanner, struct arena *strings, gdbg_tensor *tensor, size_t index) {
    if (index >= tensor->count) scan_fail(scanner, "more values than the shape holds");
    if (tensor->dtype == DT_STRING) {
        struct attr string = {.kind = ATTR_STRING};
        scan_peek(scanner);
        scan_check(scanner, attr_parse(strings, &scanner->at, &string));
        ((struct bytes *)tensor->data)[index] = string.strings[0];
    } else if (!is_inexact(tensor->dtype)) {
        convert_elements(element_at(tensor, index), tensor->dtype, &(int64_t){scan_integer(scanner)}, DT_INT64, 1);
    } else if (scan_take(scanner, '(')) {
        double real = scan_double(scanner);
        scan_expect(scanner, ',');
        store_number(tensor, index, real, scan_double(scanner));
        scan_expect(scanner, ')');
    } else {
        store_number(tensor, index, scan_double(scanner), 0);
    }
}

// Reads the values up to `close`, or a single one if that is NUL.
static void scan_elements(struct scanner *scanner, gdbg_tensor *tensor, char close) {
    SCOPED(arena) strings = {0};
    size_t count = 0;
    while (close ? scan_more(scanner, close) : count == 0) scan_element(scanner, &strings, tensor, count++);
    if (count != 1 && count != tensor->count) scan_fail(scanner, "fewer values than the shape holds");
    for (; count < tensor->count; count++) memcpy(element_at(tensor, count), tensor->data, dtype_size(tensor->dtype));
    scan_check(scanner, tensor_seal(tensor));
}

// Reads "float32[2,3]{", and gives a tensor yet to be filled.
static gdbg_tensor *scan_header(struct scanner *scanner) {
    enum dtype dtype = dtype_from_name(scan_word(scanner));
    if (dtype == DT_INVALID || dtype_kind(dtype) == KIND_OPAQUE) scan_fail(scanner, "expected a tensor's dtype");
    struct shape shape = {0};
    if (scan_take(scanner, '[')) {
        while (scan_more(scanner, ']')) scan_check(scanner, shape_append(&shape, scan_integer(scanner)));
    }
    scan_expect(scanner, '{');
    gdbg_tensor *tensor = NULL;
    scan_check(scanner, tensor_new(dtype, &shape, &tensor));
    return tensor;
}

static void scan_body(struct scanner *scanner, gdbg_tensor *tensor) {
    bool numeric = dtype_is_numeric(tensor->dtype), iota = numeric && scan_take_word(scanner, "iota");
    if (iota || (numeric && scan_take_word(scanner, "random"))) {
        (iota ? fill_iota : fill_random)(scanner, tensor);
        scan_expect(scanner, '}');
    } else {
        scan_elements(scanner, tensor, '}');
    }
}

// Passes over one value written without its dtype, and gives the dtype that its looks suggest.
static enum dtype skip_bare_value(struct scanner *scanner) {
    if (scan_take_word(scanner, "true") || scan_take_word(scanner, "false")) return DT_BOOL;
    if (scan_take(scanner, '\'')) {
        scanner->at = strchrnul(scanner->at, '\'');
        scan_expect(scanner, '\'');
        return DT_STRING;
    }
    const char *digits_end = scanner->at + strspn(scanner->at, "-0123456789");
    scan_double(scanner);
    return scanner->at == digits_end ? DT_INT32 : DT_FLOAT32;
}

static gdbg_tensor *scan_bare(struct scanner *scanner, enum dtype integers) {
    bool is_vector = scan_take(scanner, '[');
    struct scanner ahead = *scanner;
    enum dtype dtype = integers;
    int64_t count = 0;
    for (; is_vector ? scan_more(&ahead, ']') : count == 0; count++) {
        enum dtype suggested = skip_bare_value(&ahead);
        if (suggested != DT_INT32) dtype = suggested;
    }
    gdbg_tensor *tensor = NULL;
    scan_check(scanner, tensor_new(dtype, is_vector ? SHAPE(count) : SCALAR_SHAPE, &tensor));
    scan_elements(scanner, tensor, is_vector ? ']' : '\0');
    return tensor;
}

static bool is_at_bare(struct scanner ahead) {
    char first = scan_peek(&ahead);
    struct bytes word = scan_word(&ahead);
    return isdigit((unsigned char)first) || first == '-' || first == '[' || first == '\'' || bytes_is(word, "true") ||
           bytes_is(word, "false") || bytes_is(word, "nan") || bytes_is(word, "inf");
}

bool scan_is_at_tensor(const struct scanner *scanner) {
    struct scanner ahead = *scanner;
    return is_at_bare(ahead) || dtype_from_name(scan_word(&ahead)) != DT_INVALID;
}

gdbg_tensor *scan_tensor(struct scanner *scanner) { return scan_tensor_with(scanner, DT_INT32); }

gdbg_tensor *scan_tensor_with(struct scanner *scanner, enum dtype bare_integers) {
    if (is_at_bare(*scanner)) return scan_bare(scanner, bare_integers);
    gdbg_tensor *tensor = scan_header(scanner);
    scan_body(scanner, tensor);
    return tensor;
}

// Comparing

static double tolerance_for(enum dtype dtype, double asked) {
    if (!is_inexact(dtype)) return 0;
    if (asked >= 0) return asked;
    switch (dtype) {
    case DT_FLOAT64:
    case DT_COMPLEX128: return 1e-12;
    case DT_FLOAT32:
    case DT_COMPLEX64: return 1e-5;
    case DT_FLOAT16: return 2e-3;
    case DT_BFLOAT16: return 1.6e-2;
    default: return 0;
    }
}

static bool parts_match(double got, double want, double allowed) {
    if (isnan(want)) return isnan(got);
    if (allowed == 0 || isinf(want)) return got == want && !signbit(got) == !signbit(want);
    return fabs(got - want) <= allowed;
}

static double finite_magnitude(double complex value) { return isfinite(cabs(value)) ? cabs(value) : 0; }

static bool elements_match(const gdbg_tensor *got, const gdbg_tensor *want, size_t index, double tolerance,
                           double least_scale) {
    if (want->dtype == DT_STRING)
        return bytes_equal(*(struct bytes *)element_at(got, index), *(struct bytes *)element_at(want, index));
    if (memcmp(element_at(got, index), element_at(want, index), dtype_size(want->dtype)) == 0) return true;
    if (!is_inexact(want->dtype)) return false;
    double complex a = complex_at(got, index), b = complex_at(want, index);
    double allowed = tolerance * MAX(finite_magnitude(b), least_scale);
    return parts_match(creal(a), creal(b), allowed) && parts_match(cimag(a), cimag(b), allowed);
}

static void describe_element(const gdbg_tensor *tensor, size_t index, struct text *out) {
    int digits = tensor->dtype == DT_FLOAT64 || tensor->dtype == DT_COMPLEX128 ? 17 : 9;
    if (tensor->dtype == DT_STRING) {
        text_add(out, "'");
        text_add_printable(out, *(struct bytes *)element_at(tensor, index));
        text_add(out, "'");
    } else if (dtype_is_complex(tensor->dtype)) {
        double complex value = complex_at(tensor, index);
        text_printf(out, "(%.*g,%.*g)", digits, creal(value), digits, cimag(value));
    } else if (dtype_is_float(tensor->dtype)) {
        text_printf(out, "%.*g", digits, tensor_double_at(tensor, index));
    } else {
        text_printf(out, "%" PRId64, tensor_int_at(tensor, index));
    }
}

static gdbg_status *report_difference(const gdbg_tensor *got, const gdbg_tensor *want, size_t index) {
    enum { MOST_SHOWN = 24 };
    SCOPED(text) report = {0};
    struct shape place = shape_coordinates(&got->shape, index);
    text_printf(&report, "element %s is ", SHAPE_TEXT(&place));
    describe_element(got, index, &report);
    text_add(&report, ", not ");
    describe_element(want, index, &report);
    for (size_t i = 0; i < MIN(got->count, MOST_SHOWN); i++) {
        text_add(&report, i ? "," : "; the tensor starts ");
        describe_element(got, i, &report);
    }
    return INVALID("%s", text_string(&report));
}

static gdbg_status *compare_headers(const gdbg_tensor *got, const gdbg_tensor *want) {
    if (!got) return INVALID("the tensor is missing");
    if (got->dtype == want->dtype && shape_equal(&got->shape, &want->shape)) return NULL;
    return INVALID("the tensor is %s%s, not %s%s", dtype_name(got->dtype), SHAPE_TEXT(&got->shape),
                   dtype_name(want->dtype), SHAPE_TEXT(&want->shape));
}

gdbg_status *tensors_compare(const gdbg_tensor *got, const gdbg_tensor *want, double tolerance) {
    TRY(compare_headers(got, want));
    if (dtype_kind(want->dtype) == KIND_OPAQUE) return NULL;
    tolerance = tolerance_for(want->dtype, tolerance);
    double largest = 0;
    for (size_t i = 0; tolerance > 0 && i < want->count; i++)
        largest = fmax(largest, finite_magnitude(complex_at(want, i)));
    for (size_t i = 0; i < want->count; i++) {
        if (!elements_match(got, want, i, tolerance, largest > 0 ? MIN(largest, 1) : 1))
            return report_difference(got, want, i);
    }
    return NULL;
}

// Independent errors of relative size `tolerance` move such a sum by about that share of the tensor's norm.
static gdbg_status *compare_sum(const gdbg_tensor *got, uint64_t seed, double want, double tolerance) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < got->count; i++) {
        double complex value = complex_at(got, i);
        sum += creal(value) * (2 * random_fraction(seed, i) - 1);
        sum += cimag(value) * (2 * random_fraction(seed, got->count + i) - 1);
        squares += creal(value * conj(value));
    }
    if (isfinite(sum) && fabs(sum - want) <= MAX(tolerance, 1e-11) * sqrt(squares)) return NULL;
    return INVALID("a weighted sum of the elements is %.17g, not %.17g", sum, want);
}

gdbg_status *scan_and_compare(struct scanner *scanner, const gdbg_tensor *got, double tolerance) {
    enum { FIRST_SUM_SEED = 1000 };
    bool bare = is_at_bare(*scanner);
    AUTO(gdbg_tensor) want = bare ? scan_bare(scanner, DT_INT32) : scan_header(scanner);
    if (bare || !scan_take_word(scanner, "sums")) {
        if (!bare) scan_body(scanner, want);
        return tensors_compare(got, want, tolerance);
    }
    gdbg_status *status = compare_headers(got, want);
    for (uint64_t seed = FIRST_SUM_SEED; scan_more(scanner, '}'); seed++) {
        double sum = scan_double(scanner);
        if (!status) status = compare_sum(got, seed, sum, tolerance_for(want->dtype, tolerance));
    }
    return status;
}
