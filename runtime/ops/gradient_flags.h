// More of the flags in an op's traits (traits.h): what the op does to a gradient that passes back through it.
#pragma once

enum op_gradient_flag {
    OP_ROUNDS = 1 << 27,         // of MATH_DIVIDE: to a whole number
    OP_STOPS_GRADIENT = 1 << 28, // it copies its input, and that is all that it is for
    OP_IGNORES_VALUES = 1 << 29, // its result depends only on the shape and dtype of its last input
    OP_IS_LAYER = 1 << 30,       // it multiplies data by weights, though its function is none of the products
};
