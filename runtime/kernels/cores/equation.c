#include "runtime/kernels/cores/equation.h"

#include <inttypes.h>

// The subscripts of one tensor: the labels before and after its ellipsis, if it has one.
struct equation_term {
    struct bytes head, tail;
    bool has_ellipsis;
};

static gdbg_status *read_term(struct bytes text, struct equation_term *term) {
    const char *dots = memchr(text.data, '.', text.size);
    *term = (struct equation_term){.head = text, .has_ellipsis = dots != NULL};
    if (!dots) return NULL;
    term->head.size = (size_t)(dots - text.data);
    size_t left = text.size - term->head.size;
    if (left < 3 || memcmp(dots, "...", 3) != 0 || memchr(dots + 3, '.', left - 3))
        return INVALID("'%.*s' may have one '...' and no other dot", (int)text.size, text.data);
    term->tail = (struct bytes){.data = dots + 3, .size = left - 3};
    return NULL;
}

// The axes of an ellipsis are numbered from the last, which lines them up for broadcasting.
static struct labels term_labels(const struct equation_term *term, int hidden) {
    struct labels labels = {0};
    for (size_t i = 0; i < term->head.size; i++) labels.items[labels.count++] = (unsigned char)term->head.data[i];
    for (int i = hidden - 1; i >= 0; i--) labels.items[labels.count++] = NAMED_LABELS + i;
    for (size_t i = 0; i < term->tail.size; i++) labels.items[labels.count++] = (unsigned char)term->tail.data[i];
    return labels;
}

static gdbg_status *bind_axis(struct equation *equation, int *label, int64_t size) {
    int64_t *known = &equation->sizes[*label];
    bool hidden = *label >= NAMED_LABELS;
    if (hidden && size == 1) {
        *label = NO_LABEL;
    } else if (*known == (hidden ? 1 : SHAPE_UNKNOWN)) {
        *known = size;
    } else if (*known != size) {
        return INVALID("'%s' stands for both %" PRId64 " and %" PRId64, hidden ? "..." : (char[2]){(char)*label},
                       *known, size);
    }
    return NULL;
}

// Raises `*most_hidden` to the number of axes that the operand's ellipsis stands for.
static gdbg_status *bind_operand(struct equation *equation, struct bytes text, const struct shape *shape,
                                 int *most_hidden) {
    struct equation_term term;
    TRY(read_term(text, &term));
    size_t named = term.head.size + term.tail.size;
    if (term.has_ellipsis ? named > (size_t)shape->rank : named != (size_t)shape->rank)
        return INVALID("'%.*s' does not fit an input of shape %s", (int)text.size, text.data, SHAPE_TEXT(shape));
    int hidden = shape->rank - (int)named;
    *most_hidden = MAX(*most_hidden, hidden);
    struct labels *labels = &equation->operands[equation->operand_count++];
    *labels = term_labels(&term, hidden);
    for (int axis = 0; axis < shape->rank; axis++) TRY(bind_axis(equation, &labels->items[axis], shape->dims[axis]));
    return NULL;
}

static gdbg_status *bind_result(struct equation *equation, struct bytes text, int hidden) {
    struct equation_term term;
    TRY(read_term(text, &term));
    if (hidden > 0 && !term.has_ellipsis) return INVALID("the result needs a '...' for %d axes of the inputs", hidden);
    if (term.head.size + term.tail.size + (size_t)hidden > MAX_RANK)
        return INVALID("the result has more than %d axes", MAX_RANK);
    equation->result = term_labels(&term, hidden);
    equation->shape.rank = equation->result.count;
    for (int axis = 0; axis < equation->result.count; axis++) {
        int label = equation->result.items[axis];
        if (equation->sizes[label] == SHAPE_UNKNOWN) return INVALID("no input has the result's label '%c'", label);
        equation->shape.dims[axis] = equation->sizes[label];
    }
    return NULL;
}

static gdbg_status *bind(struct bytes text, gdbg_tensor *const *operands, int count, struct equation *equation) {
    const char *arrow = memmem(text.data, text.size, "->", 2), *end = text.data + text.size;
    if (!arrow || memmem(arrow + 2, (size_t)(end - arrow - 2), "->", 2)) return INVALID("there must be one '->'");
    int terms = 1;
    for (const char *at = text.data; at < arrow; at++) terms += *at == ',';
    if (terms > 2) return INVALID("there may be 1 or 2 operands, not %d", terms);
    if (terms != count) return INVALID("the node has %d inputs, not %d", count, terms);

    equation->operand_count = 0;
    for (int label = 0; label < LABEL_COUNT; label++) equation->sizes[label] = label < NAMED_LABELS ? SHAPE_UNKNOWN : 1;
    int hidden = 0;
    const char *start = text.data;
    for (int i = 0; i < count; i++) {
        const char *stop = i + 1 < count ? memchr(start, ',', (size_t)(arrow - start)) : arrow;
        struct bytes term = {.data = start, .size = (size_t)(stop - start)};
        TRY(bind_operand(equation, term, &operands[i]->shape, &hidden));
        equation->tensors[i] = operands[i];
        start = stop + 1;
    }
    return bind_result(equation, (struct bytes){.data = arrow + 2, .size = (size_t)(end - arrow - 2)}, hidden);
}

gdbg_status *equation_bind(struct bytes text, gdbg_tensor *const *operands, int count, struct equation *out) {
    return status_prefix(bind(text, operands, count, out), "equation '%s'", text.data);
}
