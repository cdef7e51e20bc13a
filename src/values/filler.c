// Made-up values: random, zeros and ones.
#include "base/interrupt.h"
#include "runtime/tensor/convert.h"
#include "src/values/forms.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

enum filler { FILL_RANDOM, FILL_ZEROS, FILL_ONES, FILLER_COUNT };
static const char *const filler_names[] = {"random", "zeros", "ones"};

static enum filler find_filler(const char *text) {
    struct bytes word = {text, strcspn(text, "[( ")};
    const char *rest = text + word.size + strspn(text + word.size, " ");
    if (*rest && *rest != '[' && *rest != '(') return FILLER_COUNT;
    enum filler filler = FILL_RANDOM;
    while (filler < FILLER_COUNT && !bytes_is(word, filler_names[filler])) filler++;
    return filler;
}

bool filler_matches(const char *text) { return find_filler(text) != FILLER_COUNT; }

static gdbg_status *parse_shape(const char *text, struct shape *shape) {
    const char *closing = *text == '(' ? ")" : "]", *at = text + 1;
    while (*(at += strspn(at, " ")) >= '0' && *at <= '9') {
        char *end = NULL;
        TRY(shape_append(shape, strtoll(at, &end, 10)));
        at = end + strspn(end, " ");
        at += *at == ',';
    }
    if (strcmp(at, closing) == 0) return NULL;
    return INVALID("%.60s is not a shape; give sizes of 0 or more, as in [1,224,224,3]", text);
}

static gdbg_status *choose_shape(const char *text, const struct value_target *target, struct shape *shape) {
    const char *given = strpbrk(text, "[(");
    if (given) return parse_shape(given, shape);
    if (target->shape.rank == SHAPE_UNKNOWN) {
        return INVALID("the graph does not say what shape it has; give one, as in %s[1,10], or %s[] for a scalar", text,
                       text);
    }
    *shape = target->shape;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0) shape->dims[i] = 1;
    }
    return NULL;
}

// SplitMix64.
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// Draws have no more bits than the dtype holds, so that none rounds up to 1.
static int random_bits(enum dtype dtype) { return dtype_table[dtype].fraction_bits + 1; }

static void fill_numbers(gdbg_tensor *tensor, enum filler filler, uint64_t state) {
    enum { BLOCK = 512 };
    int bits = random_bits(tensor->dtype);
    double step = bits == 1 ? 1 : ldexp(1, -bits);
    if (tensor->dtype == DT_FLOAT8_E8M0FNU) filler = FILL_ONES; // it has no zero
    bool pairs = dtype_is_complex(tensor->dtype) && filler == FILL_RANDOM;
    for (size_t at = 0; at < tensor->count && !interrupt_is_pending(); at += BLOCK) {
        size_t count = MIN(BLOCK, tensor->count - at);
        double block[2 * BLOCK];
        for (size_t i = 0; i < (pairs ? 2 * count : count); i++) {
            block[i] = filler == FILL_RANDOM ? (double)(int64_t)(next_random(&state) >> (64 - bits)) * step : 1;
        }
        convert_elements(tensor_element(tensor, at), tensor->dtype, block, pairs ? DT_COMPLEX128 : DT_FLOAT64, count);
    }
}

// Digits, which suit ops that parse numbers as well as those that take any text.
static void fill_strings(gdbg_tensor *tensor, enum filler filler, uint64_t state) {
    for (size_t i = 0; i < tensor->count; i++) {
        ((struct bytes *)tensor->data)[i] = bytes_of(filler == FILL_ONES || next_random(&state) >> 63 ? "1" : "0");
    }
}

gdbg_status *filler_parse(const char *text, const struct value_target *target, gdbg_tensor **out) {
    struct shape shape = {0};
    TRY(choose_shape(text, target, &shape));
    enum filler filler = find_filler(text);
    enum dtype dtype = target->dtype ? target->dtype : DT_FLOAT32;
    AUTO(gdbg_tensor) tensor = NULL;
    if (filler == FILL_ZEROS) {
        TRY(tensor_zeros(dtype, &shape, &tensor));
    } else {
        TRY(tensor_new(dtype, &shape, &tensor));
        const char *name = target->name ? target->name : "";
        uint64_t state = XXH64(name, strlen(name), target->seed);
        (dtype == DT_STRING ? fill_strings : fill_numbers)(tensor, filler, state);
        TRY(interrupt_check()); // which cuts the filling short
    }
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}
