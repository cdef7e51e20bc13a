// The file's header: its versions, its producer and its opsets.
#include "runtime/import/onnx/model.h"

#include "proto/message.h"
#include "proto/onnx.fields.h"
#include "proto/onnx.pb-c.h"
#include "proto/wire.h"
#include "runtime/graph/weights.h"
#include "runtime/import/onnx/importer.h"
#include "runtime/import/onnx/outline.h"
#include "runtime/import/onnx/tensors.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    NEWEST_OPSET = 27,
    FIRST_IR_WITH_OPSETS = 3,
    MOST_PLAUSIBLE_IR = 127,
};

static bool is_label(struct bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (!isprint((unsigned char)text.data[i])) return false;
    }
    return true;
}

// There is no magic number. A SavedModel starts with a version too, but then has a message where this has a producer.
bool onnx_recognise(struct bytes file) {
    struct wire_reader reader = wire_read(file);
    struct wire_field field;
    if (!wire_next(&reader, &field) || !wire_is(&field, MODEL_IR_VERSION, WIRE_VARINT)) return false;
    bool has_producer = false, is_plausible = field.value > 1 && field.value <= MOST_PLAUSIBLE_IR;
    while (wire_next(&reader, &field) && field.number != MODEL_GRAPH) {
        if (wire_is(&field, TENSOR_DATA_TYPE, WIRE_VARINT)) return false; // a tensor, with a dimension first
        has_producer |= wire_is(&field, MODEL_PRODUCER_NAME, WIRE_BYTES) && is_label(field.bytes);
    }
    return wire_is(&field, MODEL_GRAPH, WIRE_BYTES) || (has_producer && is_plausible);
}

gdbg_status *onnx_copy_name(struct onnx_importer *importer, struct bytes name, const char **out) {
    if (name.size && memchr(name.data, '\0', name.size))
        return status_new(GDBG_DATA_LOSS, "the data is corrupt: a name has a NUL byte");
    return ALLOCATED(*out = name.size ? arena_string(&importer->model->arena, name) : "");
}

// Opsets

static const char *plain_domain(const char *domain) { return strcmp(domain, "ai.onnx") == 0 ? "" : domain; }

gdbg_status *onnx_read_opset(struct onnx_importer *importer, struct bytes message, opset_list *opsets) {
    Pb__Onnx__OperatorSetIdProto *id = NULL;
    TRY(message_unpack(&importer->arena, &pb__onnx__operator_set_id_proto__descriptor, message, &id));
    struct opset opset = {DIALECT_ONNX_CUSTOM, (int)MIN(MAX(id->version, 0), INT16_MAX), .domain = ""};
    TRY(onnx_copy_name(importer, bytes_of(plain_domain(id->domain)), &opset.domain));
    if (strcmp(opset.domain, "com.microsoft") == 0) opset.dialect = DIALECT_MICROSOFT;
    if (!*opset.domain) opset.dialect = DIALECT_ONNX;
    if (!*opset.domain && (id->version < 1 || id->version > NEWEST_OPSET)) {
        return status_new(GDBG_UNIMPLEMENTED,
                          "the model is of opset %" PRId64
                          ", and gdbg knows opsets 1 to %d; export it for one of those",
                          id->version, NEWEST_OPSET);
    }
    return VEC_PUSH(opsets, opset);
}

gdbg_status *onnx_opset_of(const struct onnx_scope *scope, const struct onnx_node *node, struct opset *out) {
    const char *domain = plain_domain(node->domain);
    const struct opset *found = NULL;
    for (size_t i = 0; i < scope->opsets->count; i++) {
        if (strcmp(scope->opsets->items[i].domain, domain) == 0) found = &scope->opsets->items[i];
    }
    if (!found && !*domain)
        return status_new(GDBG_DATA_LOSS, "the model does not say which opset it is of; the file may be truncated");
    bool is_microsoft = strcmp(domain, "com.microsoft") == 0;
    *out = found ? *found : (struct opset){is_microsoft ? DIALECT_MICROSOFT : DIALECT_ONNX_CUSTOM, 1, domain};
    // The one op of its domain is listed with the standard ones.
    if (strcmp(domain, "ai.onnx.preview") == 0 && strcmp(node->op, "FlexAttention") == 0) out->dialect = DIALECT_ONNX;
    return NULL;
}

// The model

static gdbg_status *name_producer(struct onnx_importer *importer) {
    struct bytes name = {0}, version = {0};
    TRY(wire_find(importer->file->bytes, MODEL_PRODUCER_NAME, &name));
    TRY(wire_find(importer->file->bytes, MODEL_PRODUCER_VERSION, &version));
    if (!name.size) return NULL;
    return ALLOCATED(importer->model->producer_name =
                         arena_printf(&importer->model->arena, "%.*s%s%.*s", BYTES_ARGS(name), version.size ? " " : "",
                                      BYTES_ARGS(version)));
}

static gdbg_status *read_header(struct onnx_importer *importer, struct bytes *graph) {
    struct model *model = importer->model;
    int graphs = 0;
    struct wire_reader reader = wire_read(importer->file->bytes);
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (wire_is(&field, MODEL_IR_VERSION, WIRE_VARINT)) model->producer = (int)MIN(field.value, INT16_MAX);
        if (wire_is(&field, MODEL_OPSET_IMPORT, WIRE_BYTES))
            TRY(onnx_read_opset(importer, field.bytes, &model->opsets));
        if (wire_is(&field, MODEL_FUNCTIONS, WIRE_BYTES)) TRY(onnx_note_function(importer, field.bytes));
        if (wire_is(&field, MODEL_GRAPH, WIRE_BYTES)) {
            *graph = field.bytes;
            graphs++;
        }
    }
    TRY(wire_status(&reader));
    if (graphs == 0) return status_new(GDBG_DATA_LOSS, "the ONNX model has no graph; the file may be truncated");
    if (graphs > 1) return status_new(GDBG_DATA_LOSS, "the data is corrupt: the ONNX model has %d main graphs", graphs);
    if (model->producer < FIRST_IR_WITH_OPSETS && !model->opsets.count)
        TRY(VEC_PUSH(&model->opsets, (struct opset){DIALECT_ONNX, 1, ""}));
    return name_producer(importer);
}

static void onnx_importer_free(struct onnx_importer *importer) {
    strmap_free(&importer->external_files);
    strmap_free(&importer->name_uses);
    strmap_free(&importer->functions);
    strmap_free(&importer->bodies);
    arena_free(&importer->arena);
}

static gdbg_status *import(struct model *model, const struct mapped_file *file, bool is_outline) {
    SCOPED(onnx_importer) importer = {model, file, is_outline};
    model->dialect = DIALECT_ONNX;
    struct bytes graph = {0};
    TRY(read_header(&importer, &graph));
    return model_check_weights(model, onnx_import_main_graph(&importer, graph));
}

gdbg_status *onnx_import(struct model *model, const struct mapped_file *file) {
    TRY(import(model, file, false));
    onnx_write_outline(file->bytes, &model->outline);
    return text_status(&model->outline);
}

gdbg_status *onnx_import_outline(struct model *model, const struct mapped_file *file) {
    return import(model, file, true);
}

gdbg_status *onnx_load_tensor(const char *path, struct text *name, gdbg_tensor **out) {
    AUTO(mapped_file) file = NULL;
    AUTO(model) holder = NULL; // of external data
    TRY(mapped_file_open(path, &file));
    TRY(model_new(&holder));
    if (onnx_recognise(file->bytes)) return INVALID("%s: this is an ONNX model, not a tensor", path);
    SCOPED(onnx_importer) importer = {holder, file};
    AUTO(gdbg_tensor) tensor = NULL;
    struct bytes written_name = {0};
    gdbg_status *outcome = onnx_read_tensor(&importer, file->bytes, &tensor);
    if (!outcome) outcome = wire_find(file->bytes, TENSOR_NAME, &written_name);
    if (name) text_append(name, written_name.data, written_name.size);
    TRY(mapped_file_check(file, status_prefix(outcome, "%s: as an ONNX tensor", path)));
    if (name) TRY(text_status(name));
    *out = STEAL(tensor);
    return NULL;
}
