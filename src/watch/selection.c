#include "src/watch/selection.h"

#include "src/job/find.h"

static gdbg_status *narrow(const struct regex *regex, const char *text, bool wanted, bool *passes) {
    bool matched = wanted;
    if (*passes && regex) TRY(regex_test(regex, bytes_of(text), &matched));
    *passes &= matched == wanted;
    return NULL;
}

static gdbg_status *narrow_by_name(const struct regex *regex, const struct node *node, bool wanted, bool *passes) {
    const char *match = NULL;
    if (!*passes || !regex) return NULL;
    TRY(node_find_matching_name(node, regex, &match));
    *passes = (match != NULL) == wanted;
    return NULL;
}

gdbg_status *selection_mark_nodes(const struct selection *selection, const struct model *model, uint8_t bits,
                                  uint8_t *by_id) {
    for (size_t id = 0; id < model->nodes.count; id++) {
        const struct node *node = model->nodes.items[id];
        bool passes = true;
        TRY(narrow_by_name(selection->node_name, node, true, &passes));
        TRY(narrow(selection->op_type, node->op->name, true, &passes));
        TRY(narrow_by_name(selection->excluded, node, false, &passes));
        if (passes) by_id[id] |= bits;
    }
    return NULL;
}

gdbg_status *selection_choose_dtypes(const struct selection *selection, struct dtype_choice *out) {
    for (int dtype = 0; dtype < DT_COUNT; dtype++) {
        SCOPED(text) name = {0};
        text_printf(&name, "%s_ref", dtype_name((enum dtype)dtype));
        TRY(text_status(&name));
        out->value[dtype] = out->reference[dtype] = true;
        TRY(narrow(selection->dtype, dtype_name((enum dtype)dtype), true, &out->value[dtype]));
        TRY(narrow(selection->dtype, name.data, true, &out->reference[dtype]));
    }
    return NULL;
}

static gdbg_status *first_match(const struct regex *regex, const struct model *model, bool by_op, const char **out) {
    for (size_t id = 0; id < model->nodes.count && !*out; id++) {
        const struct node *node = model->nodes.items[id];
        bool matched = false;
        TRY(by_op ? regex_test(regex, bytes_of(node->op->name), &matched) : node_find_matching_name(node, regex, out));
        if (matched) *out = node->op->name;
    }
    return NULL;
}

static gdbg_status *explain_miss(const struct regex *regex, const struct model *model, bool by_op,
                                 const struct notifier *notifier) {
    const char *example = NULL;
    if (regex) TRY(first_match(regex, model, by_op, &example));
    if (!regex || example) return NULL;
    const char *pattern = regex_pattern(regex);
    AUTO(regex) anywhere = NULL;
    TRY(regex_compile(bytes_of(pattern), REGEX_ANYWHERE, &anywhere));
    TRY(first_match(anywhere, model, by_op, &example));
    const char *what = by_op ? "op type" : model_names_values(model) ? "node or value name" : "node name";
    if (example)
        notify(notifier, "'%s' matches no %s from its start. To match further in, as in %s, write `.*%s`", pattern,
               what, example, pattern);
    else
        notify(notifier, "'%s' matches no %s.", pattern, what);
    return NULL;
}

gdbg_status *selection_explain_misses(const struct selection *selection, const struct model *model,
                                      const struct notifier *notifier) {
    TRY(explain_miss(selection->node_name, model, false, notifier));
    TRY(explain_miss(selection->op_type, model, true, notifier));
    return explain_miss(selection->excluded, model, false, notifier);
}
