// Einsum of any number of operands, which are multiplied from left to right.
#include "runtime/kernels/cores/einsum.h"
#include "runtime/kernels/onnx/nn/support.h"

#include <ctype.h>
#include <stdio.h>

enum { LETTERS = 128, TERM_SIZE = 64 }; // a term has room for every letter and an ellipsis

struct einsum_term {
    char text[TERM_SIZE];
};

struct einsum_terms {
    struct einsum_term *operands, result;
    int count;
};

static gdbg_status *read_term(struct bytes text, struct einsum_term *term) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == ' ') continue;
        if (c != '.' && !(isascii(c) && isalpha(c)))
            return INVALID("'%.*s' may have only letters and one '...'", BYTES_ARGS(text));
        if (length == MAX_RANK + 3) return INVALID("'%.*s' has more than %d axes", BYTES_ARGS(text), MAX_RANK);
        term->text[length++] = c;
    }
    return NULL;
}

// With no arrow, the result has the ellipsis and then, in order, the letters that appear once.
static void imply_result(struct einsum_terms *terms) {
    size_t uses[LETTERS] = {0};
    for (int i = 0; i < terms->count; i++) {
        for (const char *c = terms->operands[i].text; *c; c++) uses[(unsigned char)*c]++;
    }
    char *end = stpcpy(terms->result.text, uses['.'] ? "..." : "");
    for (int c = 'A'; c < LETTERS; c++) {
        if (uses[c] == 1) *end++ = (char)c;
    }
}

static gdbg_status *read_terms(struct arena *arena, struct bytes equation, int count, struct einsum_terms *terms) {
    const char *start = equation.data, *end = start + equation.size, *arrow = memmem(start, equation.size, "->", 2);
    const char *last = arrow ? arrow : end;
    int commas = 0;
    for (const char *at = start; at < last; at++) commas += *at == ',';
    if (commas + 1 != count) return INVALID("it is for %d operands, but the node has %d", commas + 1, count);
    terms->count = count;
    TRY(ARENA_NEW(arena, terms->operands, count));
    for (int i = 0; i < count; i++) {
        const char *stop = i < commas ? memchr(start, ',', (size_t)(last - start)) : last;
        TRY(read_term((struct bytes){start, (size_t)(stop - start)}, &terms->operands[i]));
        start = stop + 1;
    }
    if (arrow) return read_term((struct bytes){arrow + 2, (size_t)(end - arrow - 2)}, &terms->result);
    imply_result(terms);
    return NULL;
}

static gdbg_status *einsum_prepare(struct kernel_setup *setup) {
    struct einsum_terms *terms = NULL;
    TRY(KERNEL_PARAMS(setup, terms));
    struct bytes equation = attr_string(setup->node, "equation");
    return status_prefix(read_terms(setup->arena, equation, setup->node->input_count, terms), "equation '%.*s'",
                         BYTES_ARGS(equation));
}

// The size of the axis that the letter at `at` stands for; SHAPE_UNKNOWN if the term does not fit the shape.
static int64_t size_at(const struct einsum_term *term, const char *at, const struct shape *shape) {
    const char *dots = strchr(term->text, '.');
    ptrdiff_t axis = dots && at > dots ? shape->rank - (ptrdiff_t)strlen(at) : at - term->text;
    return axis >= 0 && axis < shape->rank ? shape->dims[axis] : SHAPE_UNKNOWN;
}

// An axis of size 1 stretches to the other operand's. It gets a label of its own, which the sum then drops.
static void relabel_stretched(struct einsum_term pair[2], gdbg_tensor *const operands[2]) {
    static const char spare[] = "0123456789!#$%&()*+/:;<=?@[]^_{|}~";
    const char *next = spare;
    for (int side = 0; side < 2; side++) {
        for (char *at = pair[side].text; *at && *next; at++) {
            const char *match = *at == '.' ? NULL : strchr(pair[!side].text, *at);
            if (match && size_at(&pair[side], at, &operands[side]->shape) == 1 &&
                size_at(&pair[!side], match, &operands[!side]->shape) != 1)
                *at = *next++;
        }
    }
}

// What the product of a pair must keep for the result, and for the operands from `next` on.
static struct einsum_term kept_labels(const struct einsum_terms *terms, const struct einsum_term pair[2], int next) {
    struct einsum_term kept = {0};
    char *end = stpcpy(kept.text, strchr(pair[0].text, '.') || strchr(pair[1].text, '.') ? "..." : "");
    for (int side = 0; side < 2; side++) {
        for (const char *c = pair[side].text; *c; c++) {
            bool needed = strchr(terms->result.text, *c);
            for (int i = next; i < terms->count && !needed; i++) needed = strchr(terms->operands[i].text, *c);
            if (needed && !strchr(kept.text, *c)) *end++ = *c;
        }
    }
    return kept;
}

// Replaces `*product`, which may be the first of the 1 or 2 operands.
static gdbg_status *contract(const struct kernel_call *call, const struct einsum_term *terms,
                             gdbg_tensor *const *operands, int count, const struct einsum_term *result,
                             gdbg_tensor **product) {
    char text[3 * TERM_SIZE + 3];
    snprintf(text, sizeof text, "%s%s%s->%s", terms[0].text, count == 2 ? "," : "", count == 2 ? terms[1].text : "",
             result->text);
    struct equation equation;
    AUTO(gdbg_tensor) out = NULL;
    TRY(equation_bind(bytes_of(text), operands, count, &equation));
    TRY(tensor_new_for(call->device, operands[0]->dtype, &equation.shape, &out));
    TRY(einsum_run(CORE_ENV(call), &equation, out));
    tensor_replace(product, STEAL(out));
    return NULL;
}

static gdbg_status *einsum_compute(struct kernel_call *call) {
    const struct einsum_terms *terms = call->params;
    if (terms->count == 1) return contract(call, terms->operands, call->in, 1, &terms->result, &call->out[0]);
    struct einsum_term so_far = terms->operands[0];
    for (int i = 1; i < terms->count; i++) {
        struct einsum_term pair[2] = {so_far, terms->operands[i]};
        gdbg_tensor *operands[2] = {i == 1 ? call->in[0] : call->out[0], call->in[i]};
        so_far = i + 1 == terms->count ? terms->result : kept_labels(terms, pair, i + 1);
        relabel_stretched(pair, operands);
        gdbg_status *status = contract(call, pair, operands, 2, &so_far, &call->out[0]);
        if (status) return terms->count > 2 ? status_prefix(status, "multiplying by input %d", i) : status;
    }
    return NULL;
}

const struct kernel_def onnx_einsum_kernels[] = {
    REAL_ROWS("Einsum", einsum_compute, einsum_prepare, ALL_OPSETS, DEVICE_MULTIPLIES), {0}};
