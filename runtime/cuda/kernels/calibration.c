// The scale and the zero point of dynamic quantisation.
#include "runtime/cuda/kernels/define.h"
#include "runtime/elements/elem.h"
#include "runtime/elements/integers.h"

FORMULA void calibrate_piece(const struct device_job *job, size_t index) {
    const struct calibration_job *calibration = &job->calibration;
    size_t begin = index * calibration->piece, end = MIN(begin + calibration->piece, calibration->length);
    float low = 0, high = 0;
    for (size_t i = begin + lane(); i < end; i += warpSize)
        range_take_in(&low, &high, calibration->in[i], calibration->in[i]);
    ACROSS_WARP(low, MIN(other, low))
    ACROSS_WARP(high, MAX(other, high))
    if (lane() != 0) return;
    if (calibration->ranges)
        calibration->ranges[2 * index] = low, calibration->ranges[2 * index + 1] = high;
    else
        range_calibrate(low, high, calibration->scale, calibration->zero_point);
}
DEFINE_KERNEL(calibrate_by_warp, calibrate_piece, warpSize)
