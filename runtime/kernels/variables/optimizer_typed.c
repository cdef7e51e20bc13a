// The optimizers' rows for one dtype.
#include "runtime/elements/elem.h"
#include "runtime/kernels/variables/optimizer.h"

// Complex loops do not vectorise, so they gain nothing from a clone.
#if ELEM_IS_FLOAT
#define RULE_QUALIFIERS CPU_CLONES static
#else
#define RULE_QUALIFIERS static
#endif
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/variables/optimizer_rules.h"

// clang-format off
#define ROW(op, rule, ...) \
    {op, ELEM_DTYPE, optimizer_compute, optimizer_prepare, \
     .loop = (void (*)(void))(rule), .data = &(const enum optimizer_kind){OPTIMIZER_##rule}, \
     ON_DEVICE(device_computes_wide), __VA_ARGS__}
// clang-format on
#define DENSE(name, ...) ROW("Apply" name, __VA_ARGS__), ROW("ResourceApply" name, __VA_ARGS__)
#define DENSE_AND_SPARSE(name, ...) \
    DENSE(name, __VA_ARGS__), ROW("SparseApply" name, __VA_ARGS__), ROW("ResourceSparseApply" name, __VA_ARGS__)

const struct kernel_def TYPED(optimizer_kernels)[] = {
    DENSE("GradientDescent", gradient_descent),
    DENSE_AND_SPARSE("Momentum", momentum),
    ROW("ResourceApplyKerasMomentum", keras_momentum),
    ROW("ResourceSparseApplyKerasMomentum", keras_momentum),
    DENSE_AND_SPARSE("Adagrad", adagrad),
    DENSE_AND_SPARSE("AdagradV2", adagrad),
    DENSE_AND_SPARSE("Adadelta", adadelta),
    DENSE("Adam", adam),
    DENSE_AND_SPARSE("RMSProp", rms_prop),
    DENSE_AND_SPARSE("CenteredRMSProp", centered_rms_prop),
#if ELEM_IS_FLOAT
    ROW("ResourceApplyAdamWithAmsgrad", amsgrad),
    DENSE("AdaMax", adamax),
    DENSE_AND_SPARSE("ProximalGradientDescent", proximal_descent),
    DENSE_AND_SPARSE("ProximalAdagrad", proximal_adagrad, .variant = OPTIMIZER_SIGNS_ALWAYS),
    DENSE_AND_SPARSE("AdagradDA", dual_averaging),
    DENSE_AND_SPARSE("Ftrl", ftrl, .variant = OPTIMIZER_SIGNS_IF_SPARSE),
    DENSE_AND_SPARSE("FtrlV2", ftrl, .variant = OPTIMIZER_SIGNS_IF_SPARSE),
    DENSE("AddSign", add_sign),
    DENSE("PowerSign", power_sign),
#endif
    {0},
};
