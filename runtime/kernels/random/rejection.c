// The gamma, Poisson and binomial distributions. A sample takes a varying number of draws, so each has a stretch of
// the stream to itself. They are numbered member by member of the batch, and all arithmetic is in double precision.
#include "runtime/kernels/random/normal.h"
#include "runtime/kernels/random/parameters.h"
#include "runtime/kernels/random/stream.h"

enum { MOST_TRIES = 1000 };

// A block gives two numbers of one kind, and the second is used first.
struct drawn_pair {
    double numbers[2];
    int unused;
};

struct draws {
    struct philox stream;
    struct drawn_pair uniform, normal;
};

static double draw_from(struct draws *draws, struct drawn_pair *pair) {
    if (pair->unused == 0) {
        uint32_t words[PHILOX_BLOCK_WORDS];
        philox_fill(draws->stream, words, 1);
        draws->stream = philox_skip(draws->stream, 1);
        *pair = (struct drawn_pair){{philox_double(words[0], words[1]), philox_double(words[2], words[3])}, 2};
        if (pair == &draws->normal) normal_doubles(words, pair->numbers);
    }
    return pair->numbers[--pair->unused];
}

static double uniform(struct draws *draws) { return draw_from(draws, &draws->uniform); }

struct sample_request {
    struct philox stream; // the op's
    uint64_t number;
    double parameters[2];
    enum dtype parameter_dtype;
    double highest; // that the output can hold
};

static struct draws draws_for(const struct sample_request *sample, uint64_t stretch) {
    return (struct draws){philox_skip(sample->stream, sample->number * stretch)};
}

// Marsaglia and Tsang (2000).
static double sample_gamma(const struct sample_request *sample) {
    struct draws draws = draws_for(sample, BLOCKS_PER_OUTPUT);
    double alpha = sample->parameters[0];
    if (alpha == 1) return -log1p(-uniform(&draws));
    double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / sqrt(d);
    for (;;) {
        double x = draw_from(&draws, &draws.normal), root = 1 + c * x;
        if (root <= 0) continue;
        double v = root * root * root, u = uniform(&draws);
        if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < 0.5 * x * x + d * (1 - v + log(v)))
            return alpha < 1 ? d * v * pow(uniform(&draws), 1 / alpha) : d * v;
    }
}

// Knuth's product for a low rate, and otherwise Hörmann's transformed rejection (1993). TensorFlow never returns from
// a rate that is NaN or that the output cannot hold; those give NaN and the highest value.
static double sample_poisson(const struct sample_request *sample) {
    struct draws draws = draws_for(sample, BLOCKS_PER_OUTPUT);
    double rate = sample->parameters[0];
    if (!isfinite(rate) && !(rate < 0)) return rate;
    if (rate < 10) {
        int events = 0;
        for (double product = uniform(&draws), limit = exp(-rate); product > limit; events++)
            product *= uniform(&draws);
        return events;
    }
    double b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b, inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        double u = uniform(&draws) - 0.5, v = uniform(&draws), edge = 0.5 - fabs(u);
        double k = floor((2 * a / edge + b) * u + rate + 0.43);
        if (k > sample->highest) continue;
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
        if (k < 0 || (edge < 0.013 && v > edge)) continue;
        if (log(v * inverse_alpha / (a / (edge * edge) + b)) <= k * log(rate) - rate - lgamma_r(k + 1, &(int){0}))
            return k;
    }
    return sample->highest;
}

// What Stirling's formula leaves out of log(k!).
static double stirling_error(double k) {
    double n = k + 1;
    if (k <= 9) return lgamma_r(n, &(int){0}) - ((k + 0.5) * log(n) - n + 0.5 * log(2 * M_PI));
    return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / (n * n)) / (n * n)) / n;
}

// Hörmann's BTRS (1993), for p up to 1/2.
static double binomial_by_rejection(const struct sample_request *sample, double n, double p) {
    struct draws draws = draws_for(sample, BLOCKS_PER_OUTPUT);
    double deviation = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * deviation, a = -0.0873 + 0.0248 * b + 0.01 * p;
    double odds = p / (1 - p), alpha = (2.83 + 5.1 / b) * deviation, mode = floor((n + 1) * p);
    for (;;) {
        double u = uniform(&draws) - 0.5, v = uniform(&draws), edge = 0.5 - fabs(u);
        double k = floor((2 * a / edge + b) * u + (n * p + 0.5));
        if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return k;
        if (k < 0 || k > n) continue;
        double bound = (mode + 0.5) * log((mode + 1) / (odds * (n - mode + 1))) +
                       (n + 1) * log((n - mode + 1) / (n - k + 1)) + (k + 0.5) * log(odds * (n - k + 1) / (k + 1)) +
                       stirling_error(mode) + stirling_error(n - mode) - stirling_error(k) - stirling_error(n - k);
        if (log(v * alpha / (a / (edge * edge) + b)) <= bound) return k;
    }
}

// Counts the geometric waits that fit in `n` trials.
static double binomial_by_waiting(const struct sample_request *sample, double n, double p) {
    enum { STRETCH = 42 };
    struct draws draws = draws_for(sample, STRETCH);
    int successes = -1;
    for (double trials = 0; trials <= n; successes++) trials += ceil(log(uniform(&draws)) / log1p(-p));
    return successes;
}

static double rounded_to(enum dtype dtype, double value) {
    max_align_t element;
    convert_elements(&element, dtype, &value, DT_FLOAT64, 1);
    convert_elements(&value, DT_FLOAT64, &element, dtype, 1);
    return value;
}

static double sample_binomial(const struct sample_request *sample) {
    double n = sample->parameters[0], p = sample->parameters[1];
    if (n <= 0 || p <= 0) return 0;
    if (p >= 1) return n;
    if (isnan(n) || isnan(p)) return NAN;
    double rarer = p <= 0.5 ? p : 1 - p;
    double count = rounded_to(sample->parameter_dtype, n * rarer) >= 10 ? binomial_by_rejection(sample, n, rarer)
                                                                        : binomial_by_waiting(sample, n, rarer);
    return p <= 0.5 ? count : n - count;
}

struct rejection_sampler {
    double (*sample)(const struct sample_request *sample);
    int parameter_count;
};

static const struct rejection_sampler gamma_sampler = {sample_gamma, 1}, poisson_sampler = {sample_poisson, 1},
                                      binomial_sampler = {sample_binomial, 2};

struct rejection_job {
    const struct rejection_sampler *sampler;
    gdbg_tensor *const *parameters;
    gdbg_tensor *out;
    struct sample_layout layout;
    struct philox stream;
};

static double highest_of(enum dtype dtype) {
    if (dtype_is_integer(dtype)) return floor(nextafter(ldexp(1, 8 * (int)dtype_size(dtype) - 1), 0));
    return dtype == DT_FLOAT16 ? 0x1.ffcp15 : INFINITY;
}

static void sample_tile(void *context, struct tile tile) {
    const struct rejection_job *job = context;
    const struct sample_layout *layout = &job->layout;
    struct sample_request sample = {job->stream, .parameter_dtype = job->parameters[0]->dtype,
                                    .highest = highest_of(job->out->dtype)};
    for (sample.number = tile.begin; sample.number < tile.end; sample.number++) {
        size_t member = sample.number / layout->samples,
               at = sample.number % layout->samples * layout->members + member;
        for (int i = 0; i < job->sampler->parameter_count; i++)
            sample.parameters[i] = sample_parameter(layout, job->parameters[i], member);
        double value = job->sampler->sample(&sample);
        convert_elements(tensor_element(job->out, at), job->out->dtype, &value, DT_FLOAT64, 1);
    }
}

static gdbg_status *expect_real(enum dtype dtype) {
    if (dtype_is_float(dtype) || dtype_is_integer(dtype)) return NULL;
    return INVALID("this distribution has no use for %s", dtype_name(dtype));
}

static gdbg_status *sample_compute(struct kernel_call *call) {
    const struct rejection_sampler *sampler = call->def->data;
    int first = call->in_count - sampler->parameter_count, source = call->def->variant;
    struct rejection_job job = {sampler, call->in + first};
    TRY(expect_real(job.parameters[0]->dtype));
    TRY(expect_real(call->out_ports[0].dtype));
    TRY(sample_layout_read(call, source == STREAM_OF_VARIABLE ? 2 : 0, first, source == STREAM_OF_NODE, &job.layout));
    TRY(kernel_output(call, 0, &job.layout.shape));
    job.out = call->out[0];
    size_t reserved =
        source == STREAM_OF_VARIABLE ? job.layout.members * 50 * (job.layout.samples + 3) : job.out->count;
    TRY(stream_take(call, source == STREAM_OF_VARIABLE ? 0 : 1, reserved * BLOCKS_PER_OUTPUT, &job.stream));
    parallel_for(call->pool, job.out->count, parallel_grain(256), sample_tile, &job);
    return NULL;
}

const struct kernel_def rejection_kernels[] = {
    {NODE_STREAM_ROW("RandomGamma", sample_compute), .data = &gamma_sampler},
    {SEED_STREAM_ROW("StatelessRandomGammaV2", sample_compute), .data = &gamma_sampler},
    {KEY_STREAM_ROW("StatelessRandomGammaV3", sample_compute), .data = &gamma_sampler},
    {NODE_STREAM_ROW("RandomPoisson", sample_compute), .data = &poisson_sampler},
    {NODE_STREAM_ROW("RandomPoissonV2", sample_compute), .data = &poisson_sampler},
    {SEED_STREAM_ROW("StatelessRandomPoisson", sample_compute), .data = &poisson_sampler},
    {SEED_STREAM_ROW("StatelessRandomBinomial", sample_compute), .data = &binomial_sampler},
    {VARIABLE_STREAM_ROW("StatefulRandomBinomial", sample_compute), .data = &binomial_sampler},
    {0},
};
