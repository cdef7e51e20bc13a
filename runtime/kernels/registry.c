#include "runtime/kernels/registry.h"

#include "runtime/kernels/tables.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/transfer.h"

static int compare_ops(const struct kernel_def *a, const struct kernel_def *b) {
    return a->dialect == b->dialect ? strcmp(a->op, b->op) : (int)a->dialect - (int)b->dialect;
}

static int compare_rows(const void *a, const void *b) {
    const struct kernel_def *x = *(const struct kernel_def *const *)a, *y = *(const struct kernel_def *const *)b;
    int order = compare_ops(x, y);
    return order ? order : (int)x->dtype - (int)y->dtype;
}

static size_t count_before(const struct kernel_registry *registry, const struct kernel_def *row) {
    size_t first = 0;
    for (size_t end = registry->rows.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_rows(&registry->rows.items[middle], &row) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static gdbg_status *add_copies(struct kernel_registry *registry, size_t lender_count, const struct kernel_def *row) {
    const struct kernel_registry lenders = {{registry->rows.items, lender_count}};
    size_t first = count_before(&lenders, &(struct kernel_def){row->like});
    for (size_t i = first; i < lender_count && strcmp(registry->rows.items[i]->op, row->like) == 0; i++) {
        const struct kernel_def *lender = registry->rows.items[i];
        if (row->dtype != DT_ANY && row->dtype != lender->dtype) continue;
        struct kernel_def *copy = arena_copy(&registry->arena, row, 1, sizeof *row);
        TRY(ALLOCATED(copy));
        copy->dtype = lender->dtype;
        copy->variant = lender->variant;
        copy->loop = lender->loop;
        copy->lender = lender;
        if (!row->compute) copy->compute = lender->compute;
        if (!row->prepare) {
            copy->prepare = lender->prepare;
            copy->release = lender->release;
            copy->data = lender->data;
        }
        TRY(VEC_PUSH(&registry->rows, copy));
    }
    return NULL;
}

// The families' dialects must come after those of the rows that are there.
static gdbg_status *add_families(struct kernel_registry *registry, const struct kernel_family *families) {
    size_t earlier = registry->rows.count;
    for (const struct kernel_family *family = families; family->title; family++) {
        for (const struct kernel_def *const *table = family->tables; *table; table++) {
            for (const struct kernel_def *row = *table; row->op; row++)
                TRY(row->like ? add_copies(registry, earlier, row) : VEC_PUSH(&registry->rows, row));
        }
    }
    size_t added = registry->rows.count - earlier;
    if (added) qsort(registry->rows.items + earlier, added, sizeof *registry->rows.items, compare_rows);
    return NULL;
}

gdbg_status *kernel_registry_init(struct kernel_registry *registry) {
    TRY(add_families(registry, kernel_families));
    return add_families(registry, onnx_kernel_families);
}

gdbg_status *kernel_registry_add(struct kernel_registry *registry, const struct kernel_def *table) {
    for (const struct kernel_def *row = table; row->op; row++) {
        size_t place = count_before(registry, row), after = registry->rows.count - place;
        TRY(VEC_PUSH(&registry->rows, row));
        const struct kernel_def **at = registry->rows.items + place;
        memmove(at + 1, at, after * sizeof *at);
        *at = row;
    }
    return NULL;
}

void kernel_registry_free(struct kernel_registry *registry) {
    free(STEAL(registry->rows.items));
    arena_free(&registry->arena);
}

const struct kernel_def *const *kernel_registry_rows(const struct kernel_registry *registry, const struct op_def *op,
                                                     size_t *count) {
    const struct kernel_def least = {op->name, DT_ANY, .dialect = op->opset.dialect};
    const struct kernel_def *const *rows = registry->rows.items;
    size_t first = count_before(registry, &least);
    *count = 0;
    while (first + *count < registry->rows.count && compare_ops(rows[first + *count], &least) == 0) ++*count;
    return *count ? rows + first : NULL;
}

static bool is_for_version(const struct kernel_def *row, int version) {
    return row->since <= version && (!row->until || version <= row->until);
}

static enum dtype wider_type(enum dtype dtype) {
    if (dtype == DT_UINT32) return DT_INT64;
    if (dtype_size(dtype) > 2) return DT_INVALID;
    if (dtype_is_float(dtype)) return DT_FLOAT32;
    return dtype_is_integer(dtype) ? DT_INT32 : DT_INVALID;
}

static bool is_onnx(const struct node *node) { return node->op->opset.dialect != DIALECT_TENSORFLOW; }

// The dtype of the first port with that type variable, or of the first of all if it is NULL.
static enum dtype onnx_dtype_of(const struct node *node, const char *variable) {
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        int slot = i - node->input_count;
        const struct op_arg *arg = slot < 0 ? node_input_arg(node, i) : node_output_arg(node, slot);
        if (!variable || (arg && arg->type_variable && strcmp(arg->type_variable, variable) == 0))
            return slot < 0 ? node->input_ports[i].dtype : node->outputs[slot].dtype;
    }
    return DT_INVALID;
}

struct kernel_choice kernel_choose(const struct kernel_registry *registry, const struct node *node) {
    size_t count = 0;
    const struct kernel_def *const *rows = kernel_registry_rows(registry, node->op, &count);
    int version = node->op->opset.version;
    while (count && !is_for_version(rows[count - 1], version)) count--;
    if (count == 0) return (struct kernel_choice){0};
    const char *type_attr = rows[count - 1]->type_attr;
    enum dtype dtype = is_onnx(node) ? onnx_dtype_of(node, type_attr) : attr_type(node, type_attr ? type_attr : "T");
    const enum dtype preferred[] = {dtype, DT_ANY, wider_type(dtype)};
    for (size_t rank = 0; rank < ARRAY_SIZE(preferred); rank++) {
        for (size_t i = 0; i < count; i++) {
            if (rows[i]->dtype == preferred[rank] && is_for_version(rows[i], version))
                return (struct kernel_choice){rows[i], dtype, .widened = rank == 2};
        }
    }
    return (struct kernel_choice){.dtype = dtype};
}

// Whether an argument's dtype is the one that chose the row. An index that merely has the same dtype is left alone;
// ONNX has no narrow ones.
static bool follows_row_type(const struct kernel_call *call, const struct op_arg *arg, bool is_narrow) {
    if (is_onnx(call->node)) return is_narrow;
    return !arg->is_ref && arg->type_attr &&
           strcmp(arg->type_attr, call->def->type_attr ? call->def->type_attr : "T") == 0;
}

static gdbg_status *convert(const struct kernel_call *call, gdbg_tensor *tensor, enum dtype dtype, gdbg_tensor **out) {
    return call->device ? transfer_convert(call->device, tensor, dtype, out) : tensor_convert(tensor, dtype, out);
}

static gdbg_status *compute_on_wide(struct kernel_call *call, enum dtype narrow, gdbg_tensor **inputs) {
    struct kernel_call wide = *call;
    struct port *ports = NULL;
    TRY(SCRATCH(call, ports, call->out_count));
    for (int i = 0; i < call->in_count; i++) {
        bool widens = follows_row_type(call, node_input_arg(call->node, i), call->in[i]->dtype == narrow);
        TRY(convert(call, call->in[i], widens ? call->def->dtype : call->in[i]->dtype, &inputs[i]));
    }
    for (int i = 0; i < call->out_count; i++) {
        ports[i] = call->out_ports[i];
        if (follows_row_type(call, node_output_arg(call->node, i), ports[i].dtype == narrow))
            ports[i].dtype = call->def->dtype;
    }
    wide.in = inputs;
    wide.out_ports = ports;
    wide.expiring = 0;
    TRY(call->def->compute(&wide));
    for (int i = 0; i < call->out_count; i++) {
        if (ports[i].dtype == call->out_ports[i].dtype) continue;
        gdbg_tensor *narrowed = NULL;
        TRY(convert(call, call->out[i], narrow, &narrowed));
        tensor_replace(&call->out[i], narrowed);
    }
    return NULL;
}

gdbg_status *kernel_compute_widened(struct kernel_call *call, enum dtype narrow) {
    gdbg_tensor **inputs = NULL;
    TRY(SCRATCH_ZEROED(call, inputs, call->in_count));
    gdbg_status *status = compute_on_wide(call, narrow, inputs);
    for (int i = 0; i < call->in_count; i++) tensor_release(inputs[i]);
    return status;
}
