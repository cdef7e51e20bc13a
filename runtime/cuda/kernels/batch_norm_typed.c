// What is left of batch normalisation and its gradient once the sums over pixels are known.
#include "runtime/cuda/kernels/define.h"
#include "runtime/kernels/cores/batch_norm_formulas.h"

#define AT(array, index) (((const elem *)job->norm.array)[index])
#define OUT(array, index) (((elem *)job->norm.array)[index])

FORMULA elem inverse_of(const struct device_job *job, size_t channel) {
    return inverse_deviation(AT(variance, channel), (elem)job->norm.epsilon);
}

FORMULA void normalise_element(const struct device_job *job, size_t i) {
    size_t channel = i / job->norm.inner % job->norm.channels;
    elem factor = inverse_of(job, channel) * (job->norm.scale ? AT(scale, channel) : 1);
    OUT(out, i) = normalised(AT(x, i), AT(mean, channel), factor, AT(offset, channel));
}
DEFINE_KERNEL(TYPED(normalise), normalise_element, 1)

FORMULA void average_channel(const struct device_job *job, size_t channel) {
    const struct norm_job *norm = &job->norm;
    elem weight = (elem)norm->weight, correction = norm->unbiased ? unbiasing((elem)norm->pixels) : 1;
    OUT(out, channel) = running_average(AT(mean, channel), 1, weight, (const elem *)norm->old_mean, channel);
    OUT(out_variance, channel) =
        running_average(AT(variance, channel), correction, weight, (const elem *)norm->old_variance, channel);
}
DEFINE_KERNEL(TYPED(running_statistics), average_channel, 1)

FORMULA void backpropagate_element(const struct device_job *job, size_t i) {
    size_t channel = i / job->norm.inner % job->norm.channels;
    elem count = (elem)job->norm.pixels, inverse = inverse_of(job, channel), factor = inverse * AT(scale, channel);
    OUT(out, i) = job->norm.training
                      ? backpropagated(AT(dy, i) - AT(dy_sum, channel) / count, AT(x, i) - AT(mean, channel),
                                       variance_slope(inverse, AT(centred_sum, channel), count), factor)
                      : AT(dy, i) * factor;
}
DEFINE_KERNEL(TYPED(normalise_grad), backpropagate_element, 1)

FORMULA void scale_channel(const struct device_job *job, size_t channel) {
    OUT(out, channel) = AT(centred_sum, channel) * inverse_of(job, channel);
}
DEFINE_KERNEL(TYPED(scale_grad), scale_channel, 1)
