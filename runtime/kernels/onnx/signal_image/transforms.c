// DFT and STFT. The last axis of their tensors holds a real number, or the two parts of a complex one.
#include "runtime/kernels/cores/matmul.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/linalg/fourier.h"
#include "runtime/kernels/onnx/onnx.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

// Signals in a tensor: a block holds `count` of them, which start `step` numbers apart. All sizes count numbers.
struct signal_layout {
    size_t block, count, step;
    size_t length, stride, parts; // of a signal
};

static size_t signal_start(const struct signal_layout *layout, size_t index) {
    return index / layout->count * layout->block + index % layout->count * layout->step;
}

struct signal_transform {
    enum fourier_kind kind;
    size_t length;
    struct signal_layout from, to;
    const double *window; // may be NULL

    const struct fourier *fourier;
    const double *in;
    double *out;
};

static void transform_signals(void *context, struct tile tile) {
    const struct signal_transform *task = context;
    const struct signal_layout *from = &task->from, *to = &task->to;
    size_t parts = task->kind == FOURIER_FROM_REAL ? 1 : 2;
    size_t needed = task->kind == FOURIER_TO_REAL ? task->length / 2 + 1 : task->length;
    double scale = task->kind == FOURIER_BACKWARD || task->kind == FOURIER_TO_REAL ? 1 / (double)task->length : 1;
    for (size_t index = tile.begin; index < tile.end; index++) {
        const double *in = task->in + signal_start(from, index) * from->parts;
        double *buffer = fourier_input(task->fourier, tile.worker),
               *out = task->out + signal_start(to, index) * to->parts;
        memset(buffer, 0, needed * parts * sizeof *buffer);
        for (size_t i = 0; i < MIN(from->length, needed); i++) {
            for (size_t part = 0; part < from->parts; part++)
                buffer[i * parts + part] =
                    in[i * from->stride * from->parts + part] * (task->window ? task->window[i] : 1);
        }
        const double *result = fourier_run(task->fourier, tile.worker);
        for (size_t i = 0; i < to->length; i++) {
            for (size_t part = 0; part < to->parts; part++)
                out[i * to->stride * to->parts + part] = result[i * to->parts + part] * scale;
        }
    }
}

static gdbg_status *run_transform(struct kernel_call *call, struct signal_transform task, const struct shape *shape) {
    SCOPED(fourier) fourier = {0};
    AUTO(gdbg_tensor) in = NULL;
    AUTO(gdbg_tensor) out = NULL;
    TRY(tensor_convert(call->in[0], DT_FLOAT64, &in));
    TRY(tensor_new(DT_FLOAT64, shape, &out));
    if (out->count) {
        size_t signals = out->count / task.to.parts / task.to.length;
        struct thread_pool *pool = signals > 1 ? call->pool : NULL;
        TRY(fourier_init(&fourier, call, task.kind, SHAPE((int64_t)task.length), thread_pool_size(pool)));
        task.fourier = &fourier, task.in = in->data, task.out = out->data;
        parallel_for(pool, signals, parallel_grain(16 * task.length), transform_signals, &task);
    }
    return tensor_convert(out, call->out_ports[0].dtype, &call->out[0]);
}

static gdbg_status *choose_kind(const struct kernel_call *call, size_t parts, enum fourier_kind *out) {
    const char *name = kernel_input_name(call, 0);
    const struct shape *shape = &call->in[0]->shape;
    bool inverse = attr_int(call->node, "inverse"), onesided = attr_int(call->node, "onesided");
    if (parts != 1 && parts != 2)
        return INVALID("%s has shape %s, which must end in 1 for real numbers or 2 for complex ones", name,
                       SHAPE_TEXT(shape));
    if (onesided && !inverse && parts == 2)
        return INVALID("a one-sided transform needs real numbers, but %s has shape %s", name, SHAPE_TEXT(shape));
    *out = onesided ? (inverse ? FOURIER_TO_REAL : FOURIER_FROM_REAL) : inverse ? FOURIER_BACKWARD : FOURIER_FORWARD;
    return NULL;
}

// Replaces `*length` with the input at `position`, if there is one, and checks it.
static gdbg_status *read_length(const struct kernel_call *call, int position, const char *name, int64_t *length) {
    if (onnx_input(call, position)) TRY(kernel_int(call, onnx_input_index(call, position), length));
    return *length >= 1 && *length <= INT32_MAX
               ? NULL
               : INVALID("%s is %" PRId64 ", not from 1 to %d", name, *length, INT32_MAX);
}

static struct signal_layout along_axis(const struct shape *shape, int axis) {
    size_t inner = shape_span(shape, axis + 1, shape->rank - 1), length = (size_t)shape->dims[axis];
    return (struct signal_layout){length * inner, inner, 1, length, inner, (size_t)shape->dims[shape->rank - 1]};
}

static gdbg_status *dft_compute(struct kernel_call *call) {
    struct shape shape = call->in[0]->shape;
    int64_t given_axis = onnx_opset(call->node) < 20 ? attr_int(call->node, "axis") : -2;
    int axis = 0;
    TRY(kernel_expect_min_rank(call, 0, 2));
    if (onnx_input(call, 2)) TRY(kernel_int(call, onnx_input_index(call, 2), &given_axis));
    TRY(shape_axis(given_axis, shape.rank, &axis));
    if (axis == shape.rank - 1)
        return INVALID("axis %" PRId64 " of shape %s holds the parts of a number", given_axis, SHAPE_TEXT(&shape));
    struct signal_transform task = {.from = along_axis(&shape, axis)};
    TRY(choose_kind(call, task.from.parts, &task.kind));
    int64_t length = task.kind == FOURIER_TO_REAL ? 2 * (shape.dims[axis] - 1) : shape.dims[axis];
    TRY(read_length(call, 1, "dft_length", &length));
    shape.dims[axis] = task.kind == FOURIER_FROM_REAL ? length / 2 + 1 : length;
    shape.dims[shape.rank - 1] = task.kind == FOURIER_TO_REAL ? 1 : 2;
    task.length = (size_t)length;
    task.to = along_axis(&shape, axis);
    return run_transform(call, task, &shape);
}

// On a device, real frames are multiplied by a matrix of waves, in float64 as on the CPU.

static gdbg_status *multiples_of(double step, const struct shape *shape, gdbg_tensor **out) {
    TRY(tensor_new(DT_FLOAT64, shape, out));
    for (size_t i = 0; i < (*out)->count; i++) ((double *)(*out)->data)[i] = (double)i * step;
    return NULL;
}

// [length, bins * 2]: the real and the imaginary part of each bin's wave.
static gdbg_status *launch_waves(struct device *device, int64_t length, int64_t bins, gdbg_tensor **out) {
    AUTO(gdbg_tensor) times = NULL;
    AUTO(gdbg_tensor) rates = NULL;
    AUTO(gdbg_tensor) part = NULL;
    TRY(multiples_of(1, SHAPE(length, 1), &times));
    TRY(multiples_of(-2 * M_PI / (double)length, SHAPE(bins), &rates));
    TRY(tensor_new_on(device, DT_FLOAT64, SHAPE(length, bins), &part));
    TRY(tensor_new_on(device, DT_FLOAT64, SHAPE(length, 2 * bins), out));
    const struct shape *shapes[] = {&times->shape, &rates->shape};
    for (size_t imaginary = 0; imaginary < 2; imaginary++) {
        TRY(launch_map(device, MAP_Mul, part, (struct map_operands){{times, rates}, shapes, 2}));
        TRY(launch_map(device, imaginary ? MAP_Sin : MAP_Cos, part, (struct map_operands){{part}, .count = 1}));
        TRY(transfer_box(device, *out, imaginary, part, 0, &(struct strided_box){1, {{length * bins, 2, 1}}}));
    }
    return NULL;
}

static gdbg_status *launch_stft(struct kernel_call *call, const struct signal_layout *from, const struct shape *shape) {
    int64_t batch = shape->dims[0], count = shape->dims[1], bins = shape->dims[2], length = (int64_t)from->length;
    const gdbg_tensor *window = onnx_input(call, 2);
    AUTO(gdbg_tensor) signal = NULL;
    AUTO(gdbg_tensor) frames = NULL;
    AUTO(gdbg_tensor) waves = NULL;
    AUTO(gdbg_tensor) spectra = NULL;
    TRY(transfer_convert(call->device, call->in[0], DT_FLOAT64, &signal));
    TRY(tensor_new_on(call->device, DT_FLOAT64, SHAPE(batch, count, length), &frames));
    struct strided_box box = {
        3, {{batch, count * length, (int64_t)from->block}, {count, length, (int64_t)from->step}, {length, 1, 1}}};
    TRY(transfer_box(call->device, frames, 0, signal, 0, &box));
    const struct shape *shapes[] = {&frames->shape, SHAPE(length)};
    if (window) TRY(launch_map(call->device, MAP_Mul, frames, (struct map_operands){{frames, window}, shapes, 2}));
    TRY(launch_waves(call->device, length, bins, &waves));
    TRY(tensor_new_on(call->device, DT_FLOAT64, SHAPE(batch, count, 2 * bins), &spectra));
    TRY(matmul_run(CORE_ENV(call), &(struct matmul){frames, waves}, spectra));
    TRY(kernel_output(call, 0, shape));
    return launch_map(call->device, MAP_Cast, call->out[0], (struct map_operands){{spectra}, .count = 1});
}

// The matrix grows with the square of a frame, which must therefore be given, and not be the whole signal.
static bool device_transforms(const struct node *node, struct kernel_choice choice) {
    bool has_frames = node_input_at(node, 2) >= 0 || node_input_at(node, 3) >= 0;
    return device_updates(node, choice) && attr_int(node, "onesided") && has_frames;
}

// PyTorch's exporter leaves out the last axis of a real signal.
static gdbg_status *stft_compute(struct kernel_call *call) {
    const struct shape *signal = &call->in[0]->shape;
    gdbg_tensor *given_window = onnx_input(call, 2);
    if (signal->rank != 2) TRY(kernel_expect_rank(call, 0, 3));
    size_t parts = signal->rank == 2 ? 1 : (size_t)signal->dims[2];
    int64_t samples = signal->dims[1], step = 0, length = given_window ? (int64_t)given_window->count : samples;
    struct signal_transform task = {0};
    AUTO(gdbg_tensor) window = NULL;
    TRY(choose_kind(call, parts, &task.kind));
    TRY(read_length(call, 1, "frame_step", &step));
    TRY(read_length(call, 3, "frame_length", &length));
    if (length > samples)
        return INVALID("a frame of %" PRId64 " is longer than signals of shape %s", length, SHAPE_TEXT(signal));
    if (given_window) TRY(kernel_expect_shape(call, 2, SHAPE(length)));
    if (given_window && !call->device) {
        TRY(tensor_convert(given_window, DT_FLOAT64, &window));
        task.window = window->data;
    }
    int64_t frames = (samples - length) / step + 1, bins = task.kind == FOURIER_FROM_REAL ? length / 2 + 1 : length;
    const struct shape *shape = SHAPE(signal->dims[0], frames, bins, 2);
    task.length = (size_t)length;
    task.from = (struct signal_layout){(size_t)samples, (size_t)frames, (size_t)step, task.length, 1, parts};
    if (call->device) return launch_stft(call, &task.from, shape);
    task.to = along_axis(shape, 2);
    return run_transform(call, task, shape);
}

const struct kernel_def onnx_transform_kernels[] = {
    {"DFT", DT_ANY, dft_compute, ALL_OPSETS},
    {"STFT", DT_ANY, stft_compute, ALL_OPSETS, ON_DEVICE(device_transforms)},
    {0},
};
