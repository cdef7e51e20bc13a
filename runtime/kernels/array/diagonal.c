// Reading and writing the diagonals of matrices.
#include "runtime/kernels/move.h"

#include <inttypes.h>

// Diagonals `lower` to `upper` of a batch of matrices; 0 is the main one. Packed, they are rows of `length` elements,
// the uppermost first.
struct diagonal_band {
    struct shape matrices;
    int64_t rows, columns, lower, upper, length;
};

// Which diagonals, when shorter than their packed row, lie at its end rather than its start.
struct alignment {
    bool above_at_end, below_at_end;
};

static gdbg_status *alignment_prepare(struct kernel_setup *setup) {
    struct alignment *alignment = NULL;
    TRY(KERNEL_PARAMS(setup, alignment));
    struct bytes align = attr_string(setup->node, "align");
    bool both = bytes_is(align, "RIGHT_RIGHT");
    *alignment = (struct alignment){both || bytes_is(align, "RIGHT_LEFT"), both || bytes_is(align, "LEFT_RIGHT")};
    return NULL;
}

// The first version of each op has no such input, and takes the main diagonal.
static gdbg_status *read_diagonal_range(struct kernel_call *call, int input, struct diagonal_band *band) {
    band->lower = band->upper = 0;
    if (input >= call->in_count) return NULL;
    const gdbg_tensor *k = call->in[input];
    if (k->shape.rank > 1 || k->count < 1 || k->count > 2) {
        return INVALID("k must be one number or a vector of two, but has shape %s", SHAPE_TEXT(&k->shape));
    }
    band->lower = ((const int32_t *)k->data)[0];
    band->upper = ((const int32_t *)k->data)[k->count - 1];
    if (band->lower <= band->upper) return NULL;
    return INVALID("k must go upwards, but is [%" PRId64 ",%" PRId64 "]", band->lower, band->upper);
}

// The band of input 0 that input `k` names.
static gdbg_status *read_band(struct kernel_call *call, int k, struct diagonal_band *band) {
    TRY(kernel_expect_min_rank(call, 0, 2));
    TRY(read_diagonal_range(call, k, band));
    band->matrices = call->in[0]->shape;
    band->rows = band->matrices.dims[band->matrices.rank - 2];
    band->columns = band->matrices.dims[band->matrices.rank - 1];
    const int64_t ends[] = {band->lower, band->upper};
    for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
        if (ends[i] && (ends[i] <= -band->rows || ends[i] >= band->columns)) {
            return INVALID("matrices of shape %s have no diagonal %" PRId64, SHAPE_TEXT(&band->matrices), ends[i]);
        }
    }
    band->length = MIN(band->rows + MIN(band->upper, 0), band->columns - MAX(band->lower, 0));
    return NULL;
}

static struct shape packed_shape(const struct diagonal_band *band) {
    struct shape shape = band->matrices;
    shape.rank -= 2;
    if (band->lower < band->upper) shape.dims[shape.rank++] = band->upper - band->lower + 1;
    shape.dims[shape.rank++] = band->length;
    return shape;
}

enum diagonal_direction { INTO_MATRICES, OUT_OF_MATRICES };

// Copies the band between `from` and the output.
static void copy_band(struct kernel_call *call, const struct diagonal_band *band, const gdbg_tensor *from,
                      enum diagonal_direction direction) {
    const struct alignment *alignment = call->params;
    if (from->count == 0 || call->out[0]->count == 0) return;
    int64_t batch = (int64_t)shape_span(&band->matrices, 0, band->matrices.rank - 2);
    struct strided_box box;
    box.rank = 2;
    box.axes[0] =
        (struct strided_axis){batch, band->rows * band->columns, (band->upper - band->lower + 1) * band->length};
    box.axes[1] = (struct strided_axis){0, band->columns + 1, 1};
    if (direction == OUT_OF_MATRICES) strided_invert(&box);
    for (int64_t k = band->lower; k <= band->upper; k++) {
        int64_t size = box.axes[1].size = MIN(band->rows + MIN(k, 0), band->columns - MAX(k, 0));
        if (size <= 0) continue;
        bool at_end = (k < 0 || alignment->above_at_end) && (k > 0 || alignment->below_at_end);
        size_t packed = (size_t)((band->upper - k) * band->length + (at_end ? band->length - size : 0));
        size_t corner = (size_t)(k < 0 ? -k * band->columns : k);
        strided_copy(call->pool, tensor_element(call->out[0], direction == INTO_MATRICES ? corner : packed),
                     tensor_element(from, direction == INTO_MATRICES ? packed : corner), dtype_size(from->dtype), &box);
    }
}

// Makes the output, full of the padding value if the op has such an input.
static gdbg_status *output_background(struct kernel_call *call, int input, const struct shape *shape) {
    if (input >= call->in_count) return kernel_output_zeros(call, 0, shape);
    if (call->in[input]->count != 1) TRY(kernel_expect_rank(call, input, 0));
    return move_output_filled(call, 0, shape, call->in[input]->data);
}

static gdbg_status *matrix_diag_part_compute(struct kernel_call *call) {
    struct diagonal_band band;
    TRY(read_band(call, 1, &band));
    struct shape shape = packed_shape(&band);
    TRY(output_background(call, 2, &shape));
    copy_band(call, &band, call->in[0], OUT_OF_MATRICES);
    return NULL;
}

static gdbg_status *matrix_set_diag_compute(struct kernel_call *call) {
    struct diagonal_band band;
    TRY(read_band(call, 2, &band));
    struct shape shape = packed_shape(&band);
    TRY(kernel_expect_shape(call, 1, &shape));
    TRY(kernel_output_copy(call, 0, 0));
    copy_band(call, &band, call->in[1], INTO_MATRICES);
    return NULL;
}

// Sizes of -1 are chosen to fit. The longest diagonal must reach an edge.
static gdbg_status *choose_matrix_size(const struct kernel_call *call, struct diagonal_band *band) {
    int64_t sizes[2] = {-1, -1};
    for (int i = 0; i < 2 && call->in_count > 1; i++) {
        TRY(kernel_expect_rank(call, 2 + i, 0));
        TRY(kernel_int(call, 2 + i, &sizes[i]));
    }
    int64_t rows = band->length - MIN(band->upper, 0), columns = band->length + MAX(band->lower, 0);
    if (sizes[0] == -1 && sizes[1] == -1) sizes[0] = sizes[1] = MAX(rows, columns);
    band->rows = sizes[0] == -1 ? rows : sizes[0];
    band->columns = sizes[1] == -1 ? columns : sizes[1];
    if (MIN(band->rows - rows, band->columns - columns) == 0) return NULL;
    return INVALID("the diagonals need matrices of shape %s, or larger along one axis, but %s was asked for",
                   SHAPE_TEXT(SHAPE(rows, columns)), SHAPE_TEXT(SHAPE(band->rows, band->columns)));
}

static gdbg_status *matrix_diag_compute(struct kernel_call *call) {
    struct diagonal_band band = {.matrices = call->in[0]->shape};
    TRY(read_diagonal_range(call, 1, &band));
    int packed_rank = band.lower < band.upper ? 2 : 1;
    TRY(kernel_expect_min_rank(call, 0, packed_rank));
    band.length = band.matrices.dims[band.matrices.rank - 1];
    TRY(choose_matrix_size(call, &band));
    band.matrices.rank -= packed_rank;
    TRY(shape_append_span(&band.matrices, SHAPE(band.rows, band.columns), 0, 2));
    struct shape packed = packed_shape(&band);
    TRY(kernel_expect_shape(call, 0, &packed));
    TRY(output_background(call, 4, &band.matrices));
    copy_band(call, &band, call->in[0], INTO_MATRICES);
    return NULL;
}

static gdbg_status *diag_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    struct shape shape = in->shape;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(shape_append_span(&shape, &in->shape, 0, in->shape.rank));
    TRY(kernel_output_zeros(call, 0, &shape));
    size_t size = dtype_size(in->dtype);
    move_rows(call->pool, call->out[0]->data, (in->count + 1) * size, in->data, size, in->count, size);
    return NULL;
}

static gdbg_status *diag_part_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    struct shape half = in->shape;
    half.rank /= 2;
    if (in->shape.rank % 2 || memcmp(half.dims, half.dims + half.rank, (size_t)half.rank * sizeof *half.dims) != 0) {
        return INVALID("the two halves of the input's shape must be the same, but it is %s", SHAPE_TEXT(&in->shape));
    }
    TRY(kernel_output(call, 0, &half));
    size_t size = dtype_size(in->dtype), count = call->out[0]->count;
    move_rows(call->pool, call->out[0]->data, size, in->data, (count + 1) * size, count, size);
    return NULL;
}

// How many diagonals to keep on one side of the main one, of `most`.
static gdbg_status *read_band_width(const struct kernel_call *call, int input, size_t most, size_t *out) {
    int64_t width = 0;
    TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, input, &width));
    if (width > (int64_t)most) {
        return INVALID("%s is %" PRId64 ", but must be negative or at most %zu", kernel_input_name(call, input), width,
                       most);
    }
    *out = width < 0 ? most : (size_t)width;
    return NULL;
}

static gdbg_status *matrix_band_part_compute(struct kernel_call *call) {
    TRY(kernel_expect_min_rank(call, 0, 2));
    const struct shape *shape = &call->in[0]->shape;
    size_t rows = (size_t)shape->dims[shape->rank - 2], columns = (size_t)shape->dims[shape->rank - 1];
    size_t below = 0, above = 0, size = dtype_size(call->in[0]->dtype);
    TRY(read_band_width(call, 1, rows, &below));
    TRY(read_band_width(call, 2, columns, &above));
    TRY(kernel_output_copy(call, 0, 0));
    for (size_t i = 0; i * columns < call->out[0]->count; i++) {
        size_t row = i % rows, begin = MIN(row - MIN(row, below), columns), end = MIN(row + above + 1, columns);
        char *elements = tensor_element(call->out[0], i * columns);
        memory_clear(elements, begin * size);
        memory_clear(elements + end * size, (columns - end) * size);
    }
    return NULL;
}

const struct kernel_def array_diagonal_kernels[] = {
    {"Diag", DT_ANY, diag_compute},
    {"DiagPart", DT_ANY, diag_part_compute},
    {"MatrixBandPart", DT_ANY, matrix_band_part_compute},
    {"MatrixDiag", DT_ANY, matrix_diag_compute, alignment_prepare},
    {"MatrixDiagV2", DT_ANY, matrix_diag_compute, alignment_prepare},
    {"MatrixDiagV3", DT_ANY, matrix_diag_compute, alignment_prepare},
    {"MatrixDiagPart", DT_ANY, matrix_diag_part_compute, alignment_prepare},
    {"MatrixDiagPartV2", DT_ANY, matrix_diag_part_compute, alignment_prepare},
    {"MatrixDiagPartV3", DT_ANY, matrix_diag_part_compute, alignment_prepare},
    {"MatrixSetDiag", DT_ANY, matrix_set_diag_compute, alignment_prepare},
    {"MatrixSetDiagV2", DT_ANY, matrix_set_diag_compute, alignment_prepare},
    {"MatrixSetDiagV3", DT_ANY, matrix_set_diag_compute, alignment_prepare},
    {0},
};
