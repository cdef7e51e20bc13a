#include "src/compare/pairing/pair.h"

#include "runtime/graph/node_traits.h"

#include <math.h>

void pairing_free(struct pairing *pairing) {
    for (int side = SIDE_A; side <= SIDE_B; side++) samples_free(&pairing->sides[side]);
    free(pairing->outputs.items);
    arena_free(&pairing->arena);
    *pairing = (struct pairing){0};
}

double default_tolerance(enum dtype narrowest) {
    enum { ROUNDING_STEPS = 16 }; // that a deep model's errors come to
    return narrowest == DT_INVALID ? BASE_RTOL : ldexp(ROUNDING_STEPS, -dtype_table[narrowest].fraction_bits);
}

double samples_default_tolerance(const struct sample *a, const struct sample *b) {
    return fmax(default_tolerance(a->narrowest), default_tolerance(b->narrowest));
}

static gdbg_status *compare_laid_out(struct layout layout, gdbg_tensor *a, gdbg_tensor *b, struct difference *out) {
    AUTO(gdbg_tensor) like_a = NULL;
    TRY(layout_apply(layout, false, b, &a->shape, &like_a));
    return difference_of_values(a, like_a, out);
}

static gdbg_status *measure(const struct pairing *pairing, struct pair *pair, bool finds_layout) {
    const struct sample *a = pair->samples[SIDE_A], *b = pair->samples[SIDE_B];
    if (!a->summary || !b->summary) return NULL;
    AUTO(gdbg_tensor) x = NULL;
    AUTO(gdbg_tensor) y = NULL;
    TRY(sample_value(&pairing->sides[SIDE_A], a, &x));
    TRY(sample_value(&pairing->sides[SIDE_B], b, &y));
    if (!x || !y) {
        pair->difference = difference_of_summaries(a->summary, b->summary);
        return NULL;
    }
    if (finds_layout && x->count == y->count && dtype_is_numeric(x->dtype) && dtype_is_numeric(y->dtype))
        pair->layout = layout_find(x, y, &(struct resemblance){0});
    return compare_laid_out(pair->layout, x, y, &pair->difference);
}

gdbg_status *pair_new(struct pairing *pairing, struct sample *const samples[2], enum evidence evidence,
                      const struct layout *layout, struct pair **out) {
    struct sample *a = samples[SIDE_A], *b = samples[SIDE_B];
    struct pair *pair = NULL;
    TRY(ARENA_NEW(&pairing->arena, pair, 1));
    *pair = (struct pair){{a, b}, .evidence = a->namesake == b ? BY_NAME : evidence};
    if (layout) pair->layout = *layout;
    double usual = fmax(samples_default_tolerance(a, b), default_tolerance(pairing->state_narrowest));
    pair->tolerance = pairing->rtol == RTOL_BY_DTYPE ? usual : pairing->rtol;
    TRY(measure(pairing, pair, !layout));
    pair->error = pair->difference.relative;
    *out = pair;
    return NULL;
}

void pair_adopt(struct pair *pair) {
    pair->samples[SIDE_A]->pair = pair;
    if (!pair->samples[SIDE_B]->pair) pair->samples[SIDE_B]->pair = pair;
}

void pair_dissolve(struct pair *pair) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        if (pair->samples[side]->pair == pair) pair->samples[side]->pair = NULL;
    }
}

static bool is_narrow_integer(const struct sample *sample) {
    return dtype_is_integer(sample_dtype(sample)) && dtype_size(sample_dtype(sample)) <= 2;
}

gdbg_status *pair_up(struct pairing *pairing, struct sample *a, struct sample *b, enum evidence evidence) {
    if (a->branch && b->branch && a->branch != b->branch) return NULL;
    // A summary says too little to overrule a name.
    if (a->namesake != b && (a->namesake || b->namesake) && (sample_has_only_summary(a) || sample_has_only_summary(b)))
        return NULL;
    // A float and the small integer that stands for it are not on one scale.
    if (is_narrow_integer(a) ? dtype_is_float(sample_dtype(b))
                             : is_narrow_integer(b) && dtype_is_float(sample_dtype(a)))
        return NULL;
    // Each dialect has its own way to say axes, shapes and paddings.
    bool unlike = sample_count(a) != sample_count(b) || (a->fixed && !dtype_is_float(sample_dtype(a)));
    if (pairing->layouts_vary && a->summary && b->summary && unlike) return NULL;
    struct pair *pair = NULL;
    TRY(pair_new(pairing, (struct sample *[]){a, b}, evidence, pairing->layouts_vary ? NULL : &(struct layout){0},
                 &pair));
    pair_adopt(pair);
    return NULL;
}

gdbg_status *pair_compare_value(const struct pairing *pairing, const struct pair *pair, gdbg_tensor *b,
                                struct difference *out) {
    AUTO(gdbg_tensor) a = NULL;
    TRY(sample_value(&pairing->sides[SIDE_A], pair->samples[SIDE_A], &a));
    return a ? compare_laid_out(pair->layout, a, b, out) : NULL;
}

gdbg_status *pair_value_for(const struct pairing *pairing, const struct pair *pair, int other, gdbg_tensor **out) {
    AUTO(gdbg_tensor) value = NULL;
    TRY(sample_value(&pairing->sides[!other], pair->samples[!other], &value));
    *out = NULL;
    if (!value || !pair->samples[other]->summary) return NULL;
    struct shape shape = dump_entry_shape(pair->samples[other]->summary);
    return layout_apply(pair->layout, other == SIDE_B, value, &shape, out);
}

const struct sample *sample_first_user(const struct sample *sample) {
    const struct sample *root = sample->root;
    for (size_t i = 0; i < root->user_count; i++) {
        if (root->users[i]->root != root) return root->users[i];
    }
    return NULL;
}

double summaries_apart(const struct sample *a, const struct sample *b) {
    if (!a->summary || !b->summary || sample_count(a) != sample_count(b)) return INFINITY;
    const struct tensor_stats *x = &a->summary->stats, *y = &b->summary->stats;
    if (stats_finite_count(x) != stats_finite_count(y)) return INFINITY;
    if (!stats_finite_count(x)) return 0;
    double gap =
        fmax(fmax(fabs(x->min - y->min), fabs(x->max - y->max)), fmax(fabs(x->mean - y->mean), fabs(x->std - y->std)));
    return gap == 0 ? 0 : gap / fmax(fmax(fabs(x->min), fabs(x->max)), fmax(fabs(y->min), fabs(y->max)));
}

bool same_function(const struct sample *a, const struct sample *b) {
    const struct node *x = a->tensor.node, *y = b->tensor.node;
    return op_equal(x->op, y->op) || (node_math(x) != MATH_NONE && node_math(x) == node_math(y));
}

bool attribute_differs(const struct node *const nodes[2], const char *name, struct text texts[2]) {
    for (int side = SIDE_A; side <= SIDE_B; side++) {
        const struct attr *attr = node_attr(nodes[side], name);
        if (name[0] == '_' || (attr && attr->kind == ATTR_FUNC)) return false;
        text_truncate(&texts[side], 0);
        if (attr)
            attr_format(attr, &texts[side]);
        else
            text_add(&texts[side], "absent");
    }
    return !bytes_equal(text_bytes(&texts[SIDE_A]), text_bytes(&texts[SIDE_B]));
}

bool nodes_are_alike(const struct node *a, const struct node *b) {
    bool alike = op_equal(a->op, b->op);
    struct text texts[2] = {0};
    for (int i = 0; alike && i < a->op->attr_count; i++) {
        const struct attr *attr = &a->op->attrs[i].fallback;
        alike = attr->kind == ATTR_TYPE || !attribute_differs((const struct node *[]){a, b}, attr->name, texts);
    }
    text_free(&texts[SIDE_A]);
    text_free(&texts[SIDE_B]);
    return alike;
}
