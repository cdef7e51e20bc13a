// Writes the list of ops that ends docs/ops.md, from the op table and the kernels' tables.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/registry.h"
#include "runtime/kernels/tables.h"
#include "runtime/ops/traits.h"
#include "tools/generated_page.h"

static const struct dtype_class {
    const char *name;
    enum dtype members[9]; // ends with DT_INVALID
} classes[] = {
    {"floats", {DT_FLOAT16, DT_BFLOAT16, DT_FLOAT32, DT_FLOAT64}},
    {"complex", {DT_COMPLEX64, DT_COMPLEX128}},
    {"integers", {DT_INT8, DT_INT16, DT_INT32, DT_INT64, DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64}},
    {"bool", {DT_BOOL}},
    {"string", {DT_STRING}},
    {"variant", {DT_VARIANT}},
};

// Asks the registry about a node, so that the page follows its rules for widening.
static bool runs_on(const struct kernel_registry *registry, const struct kernel_def *row, enum dtype dtype) {
    struct attr type = {row->type_attr ? row->type_attr : "T", ATTR_TYPE, .count = 1, .ints = (int64_t[]){dtype}};
    struct node node = {.op = &(struct op_def){row->op, {row->dialect, row->since}}, .attrs = &type, .attr_count = 1};
    return kernel_choose(registry, &node).def != NULL;
}

static void write_class(const struct kernel_registry *registry, const struct kernel_def *row,
                        const struct dtype_class *class, struct text *out) {
    size_t start = out->size;
    bool all = true;
    for (const enum dtype *dtype = class->members; *dtype; dtype++) {
        bool runs = runs_on(registry, row, *dtype);
        if (runs) text_printf(out, "%s%s", out->size ? ", " : "", dtype_name(*dtype));
        all &= runs;
    }
    if (!all) return;
    text_truncate(out, start);
    text_printf(out, "%s%s", start ? ", " : "", class->name);
}

static bool has_op(const struct kernel_family *family, enum dialect dialect, const char *op) {
    for (const struct kernel_def *const *table = family->tables; *table; table++) {
        for (const struct kernel_def *row = *table; row->op; row++) {
            if (row->dialect == dialect && strcmp(row->op, op) == 0) return true;
        }
    }
    return false;
}

struct entry {
    const char *op, *dtypes;
    size_t family;
    bool on_gpu;
};
typedef VEC(struct entry) entry_list;

static gdbg_status *describe(const struct kernel_registry *registry, const struct op_def *op, struct arena *arena,
                             entry_list *entries) {
    size_t count = 0, family = 0;
    const struct kernel_def *const *rows = kernel_registry_rows(registry, op, &count);
    if (count == 0) return NULL;
    const struct kernel_def *row = rows[count - 1];
    while (!has_op(&kernel_families[family], row->dialect, row->op)) family++;
    SCOPED(text) dtypes = {0};
    if (runs_on(registry, row, DT_ANY))
        text_add(&dtypes, "generic");
    else
        for (size_t i = 0; i < ARRAY_SIZE(classes); i++) write_class(registry, row, &classes[i], &dtypes);
    TRY(text_status(&dtypes));
    struct entry entry = {row->op, arena_string(arena, text_bytes(&dtypes)), family};
    TRY(ALLOCATED(entry.dtypes));
    for (size_t i = 0; i < count; i++) entry.on_gpu |= device_kernel_of(rows[i]) != NULL;
    return VEC_PUSH(entries, entry);
}

static int compare_names(const void *a, const void *b) {
    const struct entry *x = a, *y = b;
    return x->family != y->family ? (x->family < y->family ? -1 : 1) : strcmp(x->op, y->op);
}

static int compare_entries(const void *a, const void *b) {
    const struct entry *x = a, *y = b;
    int order = x->family == y->family ? strcmp(x->dtypes, y->dtypes) : 0;
    return order ? order : compare_names(a, b);
}

static void add_word(struct text *out, const char *word) {
    enum { WIDTH = 120 };
    size_t column = strlen(strrchr(text_string(out), '\n'));
    text_printf(out, "%s%s", column + strlen(word) > WIDTH ? "\n  " : " ", word);
}

static void write_families(const entry_list *entries, struct text *out) {
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        bool new_family = i == 0 || entry[-1].family != entry->family;
        if (new_family) text_printf(out, "\n\n### %s\n", kernel_families[entry->family].title);
        if (new_family || strcmp(entry[-1].dtypes, entry->dtypes) != 0) text_printf(out, "\n- **%s:**", entry->dtypes);
        add_word(out, entry->op);
    }
}

static void write_gpu_ops(const entry_list *entries, struct text *out) {
    text_add(out, "\n### On a GPU\n\nThese also run on a [GPU](gpu.md), for the dtypes that it takes.\n");
    size_t family = SIZE_MAX;
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        if (!entry->on_gpu) continue;
        if (entry->family != family) text_printf(out, "\n- **%s:**", kernel_families[entry->family].title);
        family = entry->family;
        add_word(out, entry->op);
    }
    text_add(out, "\n");
}

static bool has_gpu_row(const struct kernel_registry *registry, const struct op_def *op) {
    size_t count = 0;
    const struct kernel_def *const *rows = kernel_registry_rows(registry, op, &count);
    for (size_t i = 0; i < count; i++) {
        if (device_kernel_of(rows[i])) return true;
    }
    return false;
}

// Lists the ops of `family`, or with NULL those that the executor runs itself. With a registry, only those for a GPU.
static gdbg_status *write_onnx_family(const struct kernel_registry *on_gpu, const struct kernel_family *family,
                                      struct text *out) {
    SCOPED(arena) arena = {0};
    bool has_title = false;
    for (enum dialect dialect = DIALECT_ONNX; dialect <= DIALECT_MICROSOFT; dialect++) {
        for (size_t i = 0; op_name_at(dialect, i); i++) {
            if (i && strcmp(op_name_at(dialect, i), op_name_at(dialect, i - 1)) == 0) continue;
            struct op_def *op = NULL;
            TRY(op_def_load(&arena, (struct opset){dialect, INT16_MAX}, op_name_at(dialect, i), &op));
            if (family ? !has_op(family, dialect, op->name) : op->traits->flow == FLOW_KERNEL) continue;
            if (on_gpu && !has_gpu_row(on_gpu, op)) continue;
            if (!has_title) text_printf(out, "\n- **%s:**", family ? family->title : "Constants and control flow");
            has_title = true;
            add_word(out, op->name);
        }
    }
    return NULL;
}

static gdbg_status *write_onnx_ops(const struct kernel_registry *registry, struct text *out) {
    text_add(out, "\n### ONNX's ops\n");
    TRY(write_onnx_family(NULL, NULL, out));
    for (const struct kernel_family *family = onnx_kernel_families; family->title; family++)
        TRY(write_onnx_family(NULL, family, out));
    text_add(out, "\n\n### ONNX's ops on a GPU\n\nA few of their [forms](gpu.md#where-nodes-run) stay on the CPU.\n");
    for (const struct kernel_family *family = onnx_kernel_families; family->title; family++)
        TRY(write_onnx_family(registry, family, out));
    text_add(out, "\n");
    return text_status(out);
}

static gdbg_status *write_list(struct text *out) {
    SCOPED(kernel_registry) registry = {0};
    TRY(kernel_registry_init(&registry));
    SCOPED(arena) arena = {0};
    AUTO_FREE entry_list entries = {0};
    size_t built_in = 0;
    text_add(out, "\n### Constants, control flow and calls\n\n- **generic:**");
    TRY(text_status(out));
    for (size_t i = 0; op_name_at(DIALECT_TENSORFLOW, i); i++) {
        struct op_def *op = NULL;
        TRY(op_def_load(&arena, (struct opset){DIALECT_TENSORFLOW}, op_name_at(DIALECT_TENSORFLOW, i), &op));
        if (op->traits->flow == FLOW_KERNEL) {
            TRY(describe(&registry, op, &arena, &entries));
        } else {
            add_word(out, op->name);
            built_in++;
        }
    }
    if (entries.count) qsort(entries.items, entries.count, sizeof *entries.items, compare_entries);
    write_families(&entries, out);
    text_printf(out, "\n\nThat is %zu ops in all.\n", built_in + entries.count);
    if (entries.count) qsort(entries.items, entries.count, sizeof *entries.items, compare_names);
    write_gpu_ops(&entries, out);
    return write_onnx_ops(&registry, out);
}

int main(int argc, char **argv) { return generated_page_main(argc, argv, "write_ops_doc", "docs/ops.md", write_list); }
