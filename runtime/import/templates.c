#include "runtime/import/templates.h"

#include "proto/graph.fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"
#include "runtime/import/attr_proto.h"

// An instance can ask for another with new values, and that one likewise, so there must be an end to them.
enum { MOST_WEIGHT = 16 << 20, LEAST_INSTANCE_WEIGHT = 4 << 10, MOST_DEPTH = 16, MOST_DECLARED = 64 };

struct template {
    struct bytes function, signature;
    const Pb__OpDef *unpacked; // the signature, once it has been needed
    struct attr *defaults;     // of its attributes; each gets its name when it has been decoded
};

void templates_free(struct templates *templates) {
    strmap_free(&templates->by_name);
    strmap_free(&templates->instances_by_values);
    strmap_free(&templates->instances_by_name);
    free(templates->instances.items);
    arena_free(&templates->arena);
}

static gdbg_status *note_if_template(struct templates *templates, struct bytes function) {
    struct bytes signature = {0}, name = {0}, declared = {0};
    if (!status_ok(wire_find(function, FUNCTION_SIGNATURE, &signature)) ||
        !status_ok(wire_find(signature, OP_NAME, &name)) || !status_ok(wire_find(signature, OP_ATTR, &declared)) ||
        !declared.data) {
        return NULL;
    }
    struct template *template = NULL;
    TRY(ARENA_NEW(&templates->arena, template, 1));
    *template = (struct template){function, signature};
    return strmap_put(&templates->by_name, name, template);
}

gdbg_status *templates_find(struct templates *templates, struct bytes graph_def) {
    struct wire_reader graph = wire_read(graph_def);
    for (struct wire_field part; wire_next(&graph, &part);) {
        if (!wire_is(&part, GRAPH_LIBRARY, WIRE_BYTES)) continue;
        struct wire_reader library = wire_read(part.bytes);
        for (struct wire_field field; wire_next(&library, &field);) {
            if (wire_is(&field, FUNCTION_DEF_LIBRARY_FUNCTION, WIRE_BYTES))
                TRY(note_if_template(templates, field.bytes));
        }
    }
    return NULL;
}

static const struct attr *find_attr(const struct attr *attrs, size_t count, struct bytes name) {
    while (count--) {
        if (bytes_is(name, attrs[count].name)) return &attrs[count];
    }
    return NULL;
}

const struct instance *templates_next(struct templates *templates) {
    return templates->handed_out < templates->instances.count ? templates->instances.items[templates->handed_out++]
                                                              : NULL;
}

const struct attr *templates_value(const struct templates *templates, struct bytes name) {
    const struct instance *current =
        templates->handed_out ? templates->instances.items[templates->handed_out - 1] : NULL;
    return current ? find_attr(current->attrs, current->attr_count, name) : NULL;
}

// Attributes

static gdbg_status *fill_placeholder(void *context, struct bytes name, struct attr *out) {
    const struct attr *value = templates_value(context, name);
    if (!value) return INVALID("it is the placeholder $%.*s, and no function gives that a value", BYTES_ARGS(name));
    const char *own_name = out->name;
    *out = *value;
    out->name = own_name;
    return NULL;
}

static gdbg_status *decode_entry(struct templates *templates, struct bytes entry, struct attr *out) {
    struct bytes key = {0}, value = {0};
    TRY(wire_find(entry, ENTRY_KEY, &key));
    TRY(wire_find(entry, ENTRY_VALUE, &value));
    TRY(ALLOCATED(out->name = arena_string(&templates->arena, key)));
    return templates_decode_attr(templates, value, out);
}

static gdbg_status *name_function(void *context, struct bytes name_attr_list, struct bytes *out) {
    struct templates *templates = context;
    TRY(wire_find(name_attr_list, NAME_ATTR_LIST_NAME, out));
    if (!strmap_get(&templates->by_name, *out)) return NULL;
    AUTO_VEC(struct attr) attrs = {0};
    struct wire_reader reader = wire_read(name_attr_list);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (!wire_is(&field, NAME_ATTR_LIST_ATTR, WIRE_BYTES)) continue;
        struct attr attr = {0};
        TRY(decode_entry(templates, field.bytes, &attr));
        TRY(VEC_PUSH(&attrs, attr));
    }
    return templates_instantiate(templates, out, attrs.items, attrs.count);
}

gdbg_status *templates_decode_attr(struct templates *templates, struct bytes message, struct attr *attr) {
    if (templates->depth == MOST_DEPTH) return INVALID("its functions nest more than %d deep", MOST_DEPTH);
    struct attr_source source = {templates->model, templates->file, fill_placeholder, name_function, templates};
    templates->depth++;
    gdbg_status *status = attr_proto_decode(&source, message, attr);
    templates->depth--;
    return status;
}

// Instances

static bool has_list(Pb__OpDef__ArgDef *const *args, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (*args[i]->number_attr || *args[i]->type_list_attr) return true;
    }
    return false;
}

static gdbg_status *check_signature(struct templates *templates, struct template *template) {
    if (!template->unpacked)
        TRY(message_unpack(&templates->arena, &pb__op_def__descriptor, template->signature, &template->unpacked));
    const Pb__OpDef *signature = template->unpacked;
    if (!template->defaults) TRY(ARENA_NEW(&templates->arena, template->defaults, signature->n_attr));
    if (has_list(signature->input_arg, signature->n_input_arg) ||
        has_list(signature->output_arg, signature->n_output_arg))
        return status_new(GDBG_UNIMPLEMENTED, "the function '%s' takes or gives a list of tensors", signature->name);
    if (signature->n_attr <= MOST_DECLARED) return NULL;
    return INVALID("the function '%s' has more than %d attributes", signature->name, MOST_DECLARED);
}

static gdbg_status *decode_default(struct templates *templates, const Pb__OpDef__AttrDef *declared, struct attr *out) {
    SCOPED(text) encoded = {0};
    message_pack(&declared->default_value->base, &encoded);
    TRY(text_status(&encoded));
    struct attr value = {.name = declared->name};
    TRY(templates_decode_attr(templates, text_bytes(&encoded), &value));
    *out = value;
    return NULL;
}

static gdbg_status *choose_values(struct templates *templates, struct template *template, const struct attr *given,
                                  size_t given_count, struct attr *values) {
    const Pb__OpDef *signature = template->unpacked;
    for (size_t i = 0; i < signature->n_attr; i++) {
        const Pb__OpDef__AttrDef *declared = signature->attr[i];
        const struct attr *value = find_attr(given, given_count, bytes_of(declared->name));
        if (!value && !declared->default_value)
            return INVALID("the function '%s' needs a value for its attribute '%s'", signature->name, declared->name);
        if (!value && !template->defaults[i].name) TRY(decode_default(templates, declared, &template->defaults[i]));
        values[i] = value ? *value : template->defaults[i];
        values[i].name = declared->name;
    }
    return NULL;
}

// Appends what tells a value from any other. Floats and tensors show only in part, so their bits or place are added.
static void add_identity(struct text *key, const struct attr *value) {
    size_t start = wire_begin(key, value->kind + 1);
    attr_format(value, key);
    if (value->kind == ATTR_FLOAT) text_append(key, value->floats, (size_t)value->count * sizeof *value->floats);
    if (value->kind == ATTR_TENSOR) text_printf(key, "%p", value->values);
    for (int i = 0; i < value->count && (value->kind == ATTR_STRING || value->kind == ATTR_FUNC); i++)
        wire_add_bytes(key, 1, value->strings[i]);
    wire_end(key, start);
}

static gdbg_status *choose_name(struct templates *templates, const char *stem, struct instance *instance) {
    SCOPED(text) name = {0};
    text_add(&name, stem);
    for (const struct attr *value = instance->attrs; value < instance->attrs + instance->attr_count; value++) {
        if (value->is_list || (value->kind != ATTR_TYPE && value->kind != ATTR_INT && value->kind != ATTR_BOOL))
            continue;
        text_add(&name, "-");
        attr_format(value, &name);
    }
    if (strmap_get(&templates->instances_by_name, text_bytes(&name)) ||
        model_function(templates->model, text_bytes(&name)))
        text_printf(&name, "-copy%zu", templates->instances.count);
    TRY(text_status(&name));
    TRY(ALLOCATED(instance->name = arena_string(&templates->arena, text_bytes(&name))));
    return strmap_put(&templates->instances_by_name, bytes_of(instance->name), instance);
}

static gdbg_status *add_instance(struct templates *templates, const struct template *template,
                                 const struct attr *values, struct bytes key, struct instance **out) {
    const Pb__OpDef *signature = template->unpacked;
    templates->weight += MAX(template->function.size + key.size, LEAST_INSTANCE_WEIGHT);
    if (templates->weight > MOST_WEIGHT)
        return INVALID("the model needs too many copies of functions such as '%s', with different attributes",
                       signature->name);
    struct instance *instance = NULL;
    TRY(ARENA_NEW(&templates->arena, instance, 1));
    *instance = (struct instance){.function = template->function, .attr_count = signature->n_attr};
    TRY(ALLOCATED(instance->attrs = arena_copy(&templates->arena, values, signature->n_attr, sizeof *values)));
    TRY(choose_name(templates, signature->name, instance));
    TRY(ALLOCATED(key.data = arena_string(&templates->arena, key)));
    TRY(VEC_PUSH(&templates->instances, instance));
    TRY(strmap_put(&templates->instances_by_values, key, instance));
    *out = instance;
    return NULL;
}

gdbg_status *templates_instantiate(struct templates *templates, struct bytes *name, const struct attr *attrs,
                                   size_t attr_count) {
    struct template *template = strmap_get(&templates->by_name, *name);
    if (!template) return NULL;
    TRY(check_signature(templates, template));
    struct attr values[MOST_DECLARED] = {0};
    TRY(choose_values(templates, template, attrs, attr_count, values));
    SCOPED(text) key = {0};
    wire_add_bytes(&key, 1, *name);
    for (size_t i = 0; i < template->unpacked->n_attr; i++) add_identity(&key, &values[i]);
    TRY(text_status(&key));
    struct instance *instance = strmap_get(&templates->instances_by_values, text_bytes(&key));
    if (!instance) TRY(add_instance(templates, template, values, text_bytes(&key), &instance));
    *name = bytes_of(instance->name);
    return NULL;
}
