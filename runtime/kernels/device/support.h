// How a kernel's row says that it also runs on a device. It keeps its `prepare` and nearly always its `compute`, which
// checks the shapes and then, seeing call->device, hands the arithmetic to a core or to a function of launch.h.
#pragma once

#include "runtime/device/maps.h"
#include "runtime/kernels/registry.h"

// Whether a node runs on the device. `choice` is what it would run on the CPU.
typedef bool device_test(const struct node *node, struct kernel_choice choice);

struct device_kernel {
    device_test *suits;
    enum map_formula formula;                          // of an elementwise op
    gdbg_status *(*compute)(struct kernel_call *call); // in place of the CPU's; may be NULL
    bool takes_narrow; // it is given 16-bit floats as they are, where the CPU's row has them widened
};

device_test device_passes_on;     // it reads no float, so where its inputs are is all one to it
device_test device_moves;         // floats and bools; integers are mostly shapes and indices, and stay on the host
device_test device_computes;      // on floats; 16-bit ones are computed as float32, as on the CPU
device_test device_updates;       // on floats, for a row that takes any dtype
device_test device_computes_wide; // on float32 and float64, for a row that takes any dtype
device_test device_casts;

// Whether a formula can read it.
bool device_reads(enum dtype dtype);

// One of these ends such a row.
#define ON_DEVICE(...) .device = (&(const struct device_kernel){__VA_ARGS__})
#define DEVICE_PASSES_ON ON_DEVICE(device_passes_on)
#define DEVICE_MOVES ON_DEVICE(device_moves)
#define DEVICE_COMPUTES ON_DEVICE(device_computes)
#define DEVICE_CASTS ON_DEVICE(device_casts)
#define DEVICE_MULTIPLIES ON_DEVICE(device_computes, .takes_narrow = true)
// `name` is a formula's, in runtime/device/maps.h.
#define DEVICE_FORMULA(name) ON_DEVICE(device_computes, MAP_##name, .takes_narrow = true)
#define DEVICE_COMBINES_BY(name) ON_DEVICE(device_computes, MAP_##name) // for a scan or a search
#define DEVICE_MOVES_BY(name) ON_DEVICE(device_moves, MAP_##name)
// A row that is `like` another and has no `compute` of its own runs where that does. This says so of one that has.
extern const struct device_kernel device_as_lender;
#define DEVICE_AS_LENDER .device = (&device_as_lender)

// NULL if no node of the row runs on a device.
const struct device_kernel *device_kernel_of(const struct kernel_def *def);
// NULL if the node must run on the CPU.
const struct device_kernel *device_kernel_for(const struct node *node, struct kernel_choice choice);
