// What the tests of the compute cores share. Cores run on test_device(), and plain loops in double judge them.
#pragma once

#include "runtime/device/cache.h"
#include "runtime/kernels/cores/core.h"
#include "tests/support/check.h"

// Owns every tensor that is made through it. `env` has three threads.
struct rig {
    struct core_env env;
    struct arena scratch;
    struct cache_visit visit; // as the executor has around a kernel on a device
    gdbg_tensor *tensors[32];
    size_t tensor_count;
};

// cmocka's setup and teardown for a group whose state is a rig.
int rig_open(void **state);
int rig_close(void **state);
// Releases the tensors.
void rig_clear(struct rig *rig);

enum dtype random_float_dtype(void);
// Numbers from -1 to 1.
gdbg_tensor *rig_random(struct rig *rig, enum dtype dtype, const struct shape *shape);
// Puts a NaN and an infinity of each sign at random places.
void plant_specials(gdbg_tensor *tensor);
// Where the cores run. On the CPU it holds a number that no result has.
gdbg_tensor *rig_output(struct rig *rig, enum dtype dtype, const struct shape *shape);
// Zeros, one for each element.
double *rig_doubles(struct rig *rig, const gdbg_tensor *like);

// `trial` goes into the message.
void assert_near(gdbg_tensor *got, const double *want, int trial);
