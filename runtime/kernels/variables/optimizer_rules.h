// The optimizers' update rules, for any back end. Terms are grouped as in TensorFlow, so that they round and overflow
// alike. The includer defines RULE_QUALIFIERS, which go before each rule.
#pragma once

#include "runtime/device/optimizer_step.h"
#include "runtime/elements/elem.h"

#define RULE(name) RULE_QUALIFIERS void name(const struct optimizer_step *step, const struct optimizer_row *row)
#define SETTING(name) (*(const elem *)step->settings[SETTING_##name])
#define VARIABLE(index) ((elem *)row->variables[index])
#define GRADIENT ((const elem *)row->gradient)

// Two variables are either the same or apart, so no element depends on another one.
#define FOR_EACH(i) INDEPENDENT_ITERATIONS for (size_t i = 0, count = row->count; (i) < count; (i)++)

FORMULA elem root(elem x) { return MATH(sqrt)(x); }

RULE(gradient_descent) {
    elem *var = VARIABLE(0);
    const elem *grad = GRADIENT, lr = SETTING(ALPHA);
    FOR_EACH(i) var[i] -= grad[i] * lr;
}

RULE(momentum) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), decay = SETTING(MOMENTUM);
    const bool nesterov = step->nesterov;
    FOR_EACH(i) {
        accum[i] = accum[i] * decay + grad[i];
        var[i] -= nesterov ? grad[i] * lr + accum[i] * decay * lr : accum[i] * lr;
    }
}

RULE(keras_momentum) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), decay = SETTING(MOMENTUM);
    const bool nesterov = step->nesterov;
    FOR_EACH(i) {
        accum[i] = accum[i] * decay - grad[i] * lr;
        var[i] += nesterov ? accum[i] * decay - grad[i] * lr : accum[i];
    }
}

RULE(adagrad) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), epsilon = step->settings[SETTING_EPSILON] ? SETTING(EPSILON) : 0;
    const bool update_slots = step->update_slots;
    FOR_EACH(i) {
        accum[i] = update_slots ? accum[i] + grad[i] * grad[i] : accum[i];
        var[i] -= grad[i] * lr / (root(accum[i]) + epsilon);
    }
}

RULE(adadelta) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1), *accum_update = VARIABLE(2);
    const elem *grad = GRADIENT, lr = SETTING(LR), rho = SETTING(RHO), epsilon = SETTING(EPSILON);
    FOR_EACH(i) {
        accum[i] = accum[i] * rho + grad[i] * grad[i] * (1 - rho);
        elem change = root(accum_update[i] + epsilon) / root(accum[i] + epsilon) * grad[i];
        var[i] -= change * lr;
        accum_update[i] = accum_update[i] * rho + change * change * (1 - rho);
    }
}

// Moves a running average towards a new value.
FORMULA elem blend(elem average, elem value, elem decay) { return average + (value - average) * (1 - decay); }

// The same, but an infinite average stays infinite where the other form makes it NaN.
FORMULA elem mix(elem average, elem value, elem decay) { return average * decay + value * (1 - decay); }

FORMULA elem adam_rate(const struct optimizer_step *step) {
    return SETTING(LR) * root(1 - SETTING(BETA2_POWER)) / (1 - SETTING(BETA1_POWER));
}

RULE(adam) {
    elem *var = VARIABLE(0), *m = VARIABLE(1), *v = VARIABLE(2);
    const elem *grad = GRADIENT, rate = adam_rate(step);
    const elem beta1 = SETTING(BETA1), beta2 = SETTING(BETA2), epsilon = SETTING(EPSILON);
    const bool nesterov = step->nesterov;
    FOR_EACH(i) {
        m[i] = blend(m[i], grad[i], beta1);
        v[i] = blend(v[i], grad[i] * grad[i], beta2);
        var[i] -= (nesterov ? mix(m[i], grad[i], beta1) : m[i]) * rate / (root(v[i]) + epsilon);
    }
}

RULE(rms_prop) {
    elem *var = VARIABLE(0), *ms = VARIABLE(1), *mom = VARIABLE(2);
    const elem *grad = GRADIENT, lr = SETTING(LR), rho = SETTING(RHO);
    const elem decay = SETTING(MOMENTUM), epsilon = SETTING(EPSILON);
    const bool sparse = step->sparse;
    FOR_EACH(i) {
        ms[i] = sparse ? mix(ms[i], grad[i] * grad[i], rho) : blend(ms[i], grad[i] * grad[i], rho);
        mom[i] = mom[i] * decay + grad[i] * lr / root(ms[i] + epsilon);
        var[i] -= mom[i];
    }
}

RULE(centered_rms_prop) {
    elem *var = VARIABLE(0), *mg = VARIABLE(1), *ms = VARIABLE(2), *mom = VARIABLE(3);
    const elem *grad = GRADIENT, lr = SETTING(LR), rho = SETTING(RHO);
    const elem decay = SETTING(MOMENTUM), epsilon = SETTING(EPSILON);
    const bool sparse = step->sparse;
    FOR_EACH(i) {
        ms[i] = sparse ? mix(ms[i], grad[i] * grad[i], rho) : blend(ms[i], grad[i] * grad[i], rho);
        mg[i] = sparse ? mix(mg[i], grad[i], rho) : blend(mg[i], grad[i], rho);
        mom[i] = mom[i] * decay + grad[i] * lr / root(ms[i] - mg[i] * mg[i] + epsilon);
        var[i] -= mom[i];
    }
}

// The remaining rules compare numbers, so complex variables do without them.
#if ELEM_IS_FLOAT

FORMULA elem sign(elem x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

// As in TensorFlow's optimizers, only a NaN in `kept` is passed on.
FORMULA elem larger(elem kept, elem other) { return kept < other ? other : kept; }

// Moves `x` towards 0 by `amount`, but not past it.
FORMULA elem shrink(elem x, elem amount) { return sign(x) * larger(MATH(fabs)(x) - amount, 0); }

RULE(amsgrad) {
    elem *var = VARIABLE(0), *m = VARIABLE(1), *v = VARIABLE(2), *vhat = VARIABLE(3);
    const elem *grad = GRADIENT, rate = adam_rate(step);
    const elem beta1 = SETTING(BETA1), beta2 = SETTING(BETA2), epsilon = SETTING(EPSILON);
    FOR_EACH(i) {
        m[i] = blend(m[i], grad[i], beta1);
        v[i] = blend(v[i], grad[i] * grad[i], beta2);
        vhat[i] = larger(vhat[i], v[i]);
        var[i] -= m[i] * rate / (root(vhat[i]) + epsilon);
    }
}

RULE(adamax) {
    elem *var = VARIABLE(0), *m = VARIABLE(1), *v = VARIABLE(2);
    const elem *grad = GRADIENT, rate = SETTING(LR) / (1 - SETTING(BETA1_POWER));
    const elem beta1 = SETTING(BETA1), beta2 = SETTING(BETA2), epsilon = SETTING(EPSILON);
    FOR_EACH(i) {
        m[i] = blend(m[i], grad[i], beta1);
        v[i] = larger(beta2 * v[i], MATH(fabs)(grad[i]));
        var[i] -= rate * (m[i] / (v[i] + epsilon));
    }
}

// A step of gradient descent, followed by the L1 and L2 penalties.
FORMULA elem proximal(elem var, elem grad, elem lr, elem l1, elem l2) {
    elem moved = var - grad * lr;
    return (l1 > 0 ? shrink(moved, lr * l1) : moved) / (1 + l2 * lr);
}

RULE(proximal_descent) {
    elem *var = VARIABLE(0);
    const elem *grad = GRADIENT, lr = SETTING(ALPHA), l1 = SETTING(L1), l2 = SETTING(L2);
    FOR_EACH(i) var[i] = proximal(var[i], grad[i], lr, l1, l2);
}

RULE(proximal_adagrad) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), l1 = SETTING(L1), l2 = SETTING(L2);
    FOR_EACH(i) {
        accum[i] += grad[i] * grad[i];
        var[i] = proximal(var[i], grad[i], lr / root(accum[i]), l1, l2);
    }
}

RULE(dual_averaging) {
    elem *var = VARIABLE(0), *sum = VARIABLE(1), *squares = VARIABLE(2);
    const elem *grad = GRADIENT, lr = SETTING(LR), l1 = SETTING(L1), l2 = SETTING(L2);
    const elem steps = (elem)(*(const int64_t *)step->settings[SETTING_GLOBAL_STEP]);
    FOR_EACH(i) {
        sum[i] += grad[i];
        squares[i] += grad[i] * grad[i];
        var[i] = -lr * (l1 > 0 ? shrink(sum[i], steps * l1) : sum[i]) / (l2 * (steps * lr) + root(squares[i]));
    }
}

FORMULA __attribute__((always_inline)) void ftrl_with(const struct optimizer_step *step,
                                                      const struct optimizer_row *row, bool by_root) {
    elem *var = VARIABLE(0), *accum = VARIABLE(1), *linear = VARIABLE(2);
    const elem *grad = GRADIENT, power = -SETTING(LR_POWER);
    const elem scale = step->multiply_linear_by_lr ? SETTING(LR) : 1,
               lr = step->multiply_linear_by_lr ? 1 : SETTING(LR);
    const elem l1 = SETTING(L1) * scale, l2 = 2 * SETTING(L2) * scale;
    const bool shrinks = step->settings[SETTING_L2_SHRINKAGE] != NULL, sparse = step->sparse;
    const elem shrinkage = shrinks ? 2 * SETTING(L2_SHRINKAGE) : 0;
    FOR_EACH(i) {
        elem before = by_root ? root(accum[i]) : MATH(pow)(accum[i], power);
        accum[i] += grad[i] * grad[i];
        elem after = by_root ? root(accum[i]) : MATH(pow)(accum[i], power);
        linear[i] += (shrinks ? grad[i] + shrinkage * var[i] : grad[i]) * scale - (after - before) / lr * var[i];
        elem excess = MATH(fabs)(linear[i]) <= l1 ? 0 : l1 * sign(linear[i]) - linear[i];
        // TensorFlow's dense op selects 0 here, even for a NaN; its sparse op does not.
        var[i] = sparse || MATH(fabs)(linear[i]) > l1 ? excess / (after / lr + l2) : 0;
    }
}

RULE(ftrl) {
    if (SETTING(LR_POWER) == (elem)-0.5)
        ftrl_with(step, row, true);
    else
        ftrl_with(step, row, false);
}

RULE(add_sign) {
    elem *var = VARIABLE(0), *m = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), beta = SETTING(BETA);
    const elem alpha = SETTING(ALPHA), decay = SETTING(SIGN_DECAY);
    FOR_EACH(i) {
        m[i] = mix(m[i], grad[i], beta);
        var[i] -= lr * (alpha + decay * sign(grad[i]) * sign(m[i])) * grad[i];
    }
}

RULE(power_sign) {
    elem *var = VARIABLE(0), *m = VARIABLE(1);
    const elem *grad = GRADIENT, lr = SETTING(LR), beta = SETTING(BETA);
    const elem exponent = SETTING(LOGBASE) * SETTING(SIGN_DECAY);
    const elem faster = MATH(exp)(exponent), slower = MATH(exp)(-exponent);
    FOR_EACH(i) {
        m[i] = mix(m[i], grad[i], beta);
        elem agreement = sign(grad[i]) * sign(m[i]);
        var[i] -= lr * (agreement > 0 ? faster : agreement < 0 ? slower : 1 + agreement) * grad[i];
    }
}

#endif
