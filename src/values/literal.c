#include "base/vec.h"
#include "src/values/forms.h"
#include "src/values/scalar.h"

#include <inttypes.h>

struct literal_reader {
    const char *text, *at;
    struct arena strings;
    VEC(struct scalar) scalars;
    struct shape shape; // its rank, and each dimension, is SHAPE_UNKNOWN until it has been seen once
};

static void literal_reader_free(struct literal_reader *literal) {
    arena_free(&literal->strings);
    free(literal->scalars.items);
}

static char peek(struct literal_reader *literal) {
    literal->at += strspn(literal->at, " \t\r\n");
    return *literal->at;
}

static gdbg_status *expected(const struct literal_reader *literal, const char *what) {
    if (!*literal->at) return INVALID("expected %s at the end", what);
    return INVALID("expected %s at column %td, before \"%.20s\"", what, literal->at - literal->text + 1, literal->at);
}

// Elements, and empty lists, must all lie equally deep.
static gdbg_status *settle_rank(struct literal_reader *literal, int rank) {
    if (literal->shape.rank == SHAPE_UNKNOWN) literal->shape.rank = rank;
    if (literal->shape.rank == rank) return NULL;
    return INVALID("the lists are nested unevenly at column %td", literal->at - literal->text + 1);
}

// Takes the `+2j` of `1+2j`.
static void add_imaginary_part(struct literal_reader *literal, struct scalar *scalar) {
    struct scalar part = {0};
    size_t length = *literal->at == '+' || *literal->at == '-' ? scalar_scan_number(literal->at, &part) : 0;
    if (!length || part.dtype != DT_COMPLEX128 || (scalar->dtype != DT_INT64 && scalar->dtype != DT_FLOAT64)) return;
    double real = scalar->dtype == DT_INT64 ? (double)scalar->integer : scalar->real;
    *scalar = (struct scalar){DT_COMPLEX128, .pair = __builtin_complex(real, cimag(part.pair)),
                              .too_large = scalar->too_large || part.too_large};
    literal->at += length;
}

static gdbg_status *parse_scalar(struct literal_reader *literal) {
    struct scalar scalar = {0};
    size_t length = scalar_scan_number(literal->at, &scalar);
    if (*literal->at == '"' || *literal->at == '\'') {
        TRY(scalar_scan_string(literal->at, &literal->strings, &scalar, &length));
    }
    if (!length) return expected(literal, "a number, a quoted string or a list");
    literal->at += length;
    add_imaginary_part(literal, &scalar);
    return VEC_PUSH(&literal->scalars, scalar);
}

static gdbg_status *parse_item(struct literal_reader *literal, int depth) {
    if (peek(literal) != '[') {
        TRY(parse_scalar(literal));
        return settle_rank(literal, depth);
    }
    if (depth == MAX_RANK) return INVALID("lists may be nested at most %d deep", MAX_RANK);
    literal->at++;
    int64_t length = 0;
    for (; peek(literal) != ']'; length++) {
        if (!*literal->at) return expected(literal, "]");
        TRY(parse_item(literal, depth + 1));
        const char *end = literal->at;
        if (peek(literal) == ',') literal->at++;
        // NumPy prints arrays with only spaces between the elements.
        if (literal->at == end && *end != ']') return expected(literal, "a comma or ]");
    }
    if (length == 0) TRY(settle_rank(literal, depth + 1));
    int64_t *dim = &literal->shape.dims[depth];
    if (*dim != SHAPE_UNKNOWN && *dim != length) {
        return INVALID("the list that ends at column %td has length %" PRId64 ", but an earlier one has %" PRId64,
                       literal->at - literal->text + 1, length, *dim);
    }
    *dim = length;
    literal->at++;
    return NULL;
}

gdbg_status *literal_parse(const char *text, const struct value_target *target, gdbg_tensor **out) {
    SCOPED(literal_reader) literal = {text, text, .shape.rank = SHAPE_UNKNOWN};
    for (int i = 0; i < MAX_RANK; i++) literal.shape.dims[i] = SHAPE_UNKNOWN;
    TRY(parse_item(&literal, 0));
    if (peek(&literal) == ',') return INVALID("a list needs brackets, as in [1,2,3]");
    if (*literal.at) return expected(&literal, "the end");
    const struct scalar *scalars = literal.scalars.items;
    enum dtype dtype = target->dtype ? target->dtype : scalars_natural_dtype(scalars, literal.scalars.count);
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(dtype, &literal.shape, &tensor));
    for (size_t i = 0; i < literal.scalars.count; i++) TRY(scalar_store(&scalars[i], tensor, i));
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}
