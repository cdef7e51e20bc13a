// Where a node came from. PyTorch's default exporter records that in metadata. Its TorchScript exporter puts the module
// in the node's name and, if it is verbose, the stack in the node's documentation.
#include "proto/onnx.fields.h"
#include "proto/wire.h"
#include "runtime/graph/source.h"
#include "runtime/import/onnx/importer.h"

#include <ctype.h>

#define STACK_KEY "pkg.torch.onnx.stack_trace"

typedef VEC(const struct source_frame *) frame_list;

static struct bytes from(struct bytes text, size_t start) {
    return (struct bytes){text.data + start, text.size - start};
}

// Moves `*text` past `word`, and gives what came before it. Returns false if it is not there.
static bool take_through(struct bytes *text, const char *word, struct bytes *before) {
    const char *at = text->size ? memmem(text->data, text->size, word, strlen(word)) : NULL;
    if (!at) return false;
    *before = (struct bytes){text->data, (size_t)(at - text->data)};
    *text = from(*text, before->size + strlen(word));
    return true;
}

// 0 unless it is a line's number.
static int line_number(struct bytes digits) {
    enum { MOST_DIGITS = 9 };
    int number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (i == MOST_DIGITS || !isdigit((unsigned char)digits.data[i])) return 0;
        number = number * 10 + (digits.data[i] - '0');
    }
    return number;
}

// Stacks

struct written_frame {
    struct bytes path, line, function;
};

static gdbg_status *add_frame(struct model *model, struct written_frame written, frame_list *frames,
                              struct source_frame **out) {
    struct source_file *file = NULL;
    TRY(model_source_file(model, written.path, &file));
    struct source_frame frame = {file, arena_string(&model->arena, written.function), NULL, line_number(written.line)};
    TRY(ALLOCATED(frame.function));
    TRY(ALLOCATED(*out = arena_copy(&model->arena, &frame, 1, sizeof frame)));
    return VEC_PUSH(frames, *out);
}

// Python's own form, outermost first: `File "f.py", line 44, in forward`, and then the line's text.
static gdbg_status *read_traceback(struct model *model, struct bytes text, frame_list *frames) {
    struct source_frame *last = NULL;
    while (text.size) {
        struct bytes line = source_next_line(&text);
        while (line.size && *line.data == ' ') line = from(line, 1);
        struct written_frame frame = {.function = line};
        struct bytes lead = {0};
        if (take_through(&frame.function, "File \"", &lead) && !lead.size &&
            take_through(&frame.function, "\", line ", &frame.path) &&
            take_through(&frame.function, ", in ", &frame.line) && line_number(frame.line)) {
            TRY(add_frame(model, frame, frames, &last));
        } else if (last && !last->code) {
            TRY(ALLOCATED(last->code = arena_string(&model->arena, line)));
        }
    }
    return NULL;
}

// TorchScript's form, innermost first: `f.py(44): forward`.
static gdbg_status *read_trace(struct model *model, struct bytes text, frame_list *frames) {
    while (text.size) {
        struct written_frame frame = {.function = source_next_line(&text)};
        struct bytes place = {0};
        const char *open = take_through(&frame.function, "): ", &place) ? memrchr(place.data, '(', place.size) : NULL;
        if (!open) continue;
        frame.path = (struct bytes){place.data, (size_t)(open - place.data)};
        frame.line = from(place, frame.path.size + 1);
        if (line_number(frame.line)) TRY(add_frame(model, frame, frames, &(struct source_frame *){NULL}));
    }
    for (size_t i = 0; i < frames->count / 2; i++) {
        const struct source_frame *inner = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = inner;
    }
    return NULL;
}

static gdbg_status *give_stack(struct model *model, struct bytes traceback, struct bytes trace, struct node *node) {
    AUTO_FREE frame_list frames = {0};
    TRY(traceback.size ? read_traceback(model, traceback, &frames) : read_trace(model, trace, &frames));
    if (!frames.count) return NULL;
    struct source_stack stack = {arena_copy(&model->arena, frames.items, frames.count, sizeof(void *)), frames.count};
    TRY(ALLOCATED(stack.frames));
    return ALLOCATED(node->stack = arena_copy(&model->arena, &stack, 1, sizeof stack));
}

// Modules

// `['', 'model', 'model.norm', 'relu_1']`: the modules, outermost first, and then the op's own name.
static struct bytes innermost_module(struct bytes list) {
    struct bytes module = {0}, last = {0}, item = {0};
    for (struct bytes between = {0}; take_through(&list, "'", &between) && take_through(&list, "'", &item);) {
        module = last;
        last = item;
    }
    return module;
}

// "/encoder/layers.0/Add" is in encoder.layers.0. So is "/encoder/layers/layers.0/Add": a module whose own name is a
// number repeats its parent's.
static void write_module_of_name(struct bytes name, struct text *out) {
    struct bytes part = {0}, parent = {0};
    if (!take_through(&name, "/", &part) || part.size) return;
    for (; take_through(&name, "/", &part); parent = part) {
        bool repeats =
            parent.size && part.size > parent.size && bytes_start_with(part, parent) && part.data[parent.size] == '.';
        struct bytes own = repeats ? from(part, parent.size + 1) : part;
        if (out->size) text_add(out, ".");
        text_append(out, own.data, own.size);
    }
}

static gdbg_status *give_scope(struct model *model, struct bytes scopes, struct bytes name, struct node *node) {
    SCOPED(text) named = {0};
    if (!scopes.size) write_module_of_name(name, &named);
    TRY(text_status(&named));
    struct bytes module = scopes.size ? innermost_module(scopes) : text_bytes(&named);
    return module.size ? ALLOCATED(node->scope = arena_string(&model->arena, module)) : NULL;
}

// Leaves `*out` as it is if the property has another key.
static gdbg_status *read_property(struct bytes property, const char *wanted, struct bytes *out) {
    struct bytes key = {0};
    TRY(wire_find(property, PROPERTY_KEY, &key));
    return bytes_is(key, wanted) ? wire_find(property, PROPERTY_VALUE, out) : NULL;
}

gdbg_status *onnx_give_input_provenance(struct model *model, struct bytes message, struct node *node) {
    struct bytes traceback = {0};
    struct wire_reader reader = wire_read(message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, VALUE_INFO_METADATA_PROPS, WIRE_BYTES))
            TRY(read_property(field.bytes, STACK_KEY, &traceback));
    }
    return give_stack(model, traceback, (struct bytes){0}, node);
}

gdbg_status *onnx_give_provenance(struct model *model, const struct onnx_node *written, struct node *node) {
    struct bytes name = {0}, documentation = {0}, traceback = {0}, scopes = {0};
    struct wire_reader reader = wire_read(written->message);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, NODE_NAME, WIRE_BYTES)) name = field.bytes;
        if (wire_is(&field, NODE_DOC_STRING, WIRE_BYTES)) documentation = field.bytes;
        if (!wire_is(&field, NODE_METADATA_PROPS, WIRE_BYTES)) continue;
        TRY(read_property(field.bytes, STACK_KEY, &traceback));
        TRY(read_property(field.bytes, "pkg.torch.onnx.name_scopes", &scopes));
    }
    TRY(give_stack(model, traceback, documentation, node));
    return give_scope(model, scopes, name, node);
}
