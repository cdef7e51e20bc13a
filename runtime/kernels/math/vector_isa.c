// Compiled once for each dtype and instruction set, since sleef.h declares only what the whole file is built for.
#include "runtime/kernels/math/vector_isa.h"

#include <sleef.h>

// The finz and cinz functions are SLEEF's deterministic ones: in the others, a huge lane changes its neighbours' sines.
#if defined(VECTOR_AVX512)
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f16_##accuracy##avx512f
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d8_##accuracy##avx512f
#elif defined(VECTOR_AVX2)
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f8_##accuracy##avx2
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d4_##accuracy##avx2
#elif defined(__x86_64__)
#define SLEEF_f32(name, accuracy) Sleef_cinz_##name##f4_##accuracy##sse2
#define SLEEF_f64(name, accuracy) Sleef_cinz_##name##d2_##accuracy##sse2
#else
#define SLEEF_f32(name, accuracy) Sleef_finz_##name##f4_##accuracy##advsimd
#define SLEEF_f64(name, accuracy) Sleef_finz_##name##d2_##accuracy##advsimd
#endif
#define SLEEF TYPED(SLEEF)

#if defined(VECTOR_AVX512)
#define ISA_TABLE TYPED(vector_isa_avx512)
#define FUSED_MULTIPLY_ADD _mm512_fmadd_ps
enum { VECTOR_BYTES = 64 };
#elif defined(VECTOR_AVX2)
#define ISA_TABLE TYPED(vector_isa_avx2)
#define FUSED_MULTIPLY_ADD _mm256_fmadd_ps
enum { VECTOR_BYTES = 32 };
#else
#define ISA_TABLE TYPED(vector_isa_baseline)
enum { VECTOR_BYTES = 16 };
#endif

typedef elem lanes __attribute__((vector_size(VECTOR_BYTES)));
typedef __typeof__((lanes){0} < 0) lane_mask;
enum { LANES = VECTOR_BYTES / sizeof(elem) };

static inline lanes splat(elem x) { return x - (lanes){0}; }
static inline lanes choose(lane_mask mask, lanes yes, lanes no) {
    return (lanes)(((lane_mask)yes & mask) | ((lane_mask)no & ~mask));
}

static inline lanes exp_lanes(lanes x) { return SLEEF(exp, u10)(x); }
static inline lanes expm1_lanes(lanes x) { return SLEEF(expm1, u10)(x); }
static inline lanes log_lanes(lanes x) { return SLEEF(log, u10)(x); }
static inline lanes sin_lanes(lanes x) { return SLEEF(sin, u10)(x); }
static inline lanes cos_lanes(lanes x) { return SLEEF(cos, u10)(x); }
static inline lanes tan_lanes(lanes x) { return SLEEF(tan, u10)(x); }
static inline lanes asin_lanes(lanes x) { return SLEEF(asin, u10)(x); }
static inline lanes acos_lanes(lanes x) { return SLEEF(acos, u10)(x); }
static inline lanes atan_lanes(lanes x) { return SLEEF(atan, u10)(x); }
static inline lanes atanh_lanes(lanes x) { return SLEEF(atanh, u10)(x); }
static inline lanes pow_lanes(lanes a, lanes b) { return SLEEF(pow, u10)(a, b); }

#if ELEM_BITS == 32

static inline lanes multiply_add(lanes a, lanes b, lanes c) {
#ifdef FUSED_MULTIPLY_ADD
    return FUSED_MULTIPLY_ADD(a, b, c);
#else
    return a * b + c;
#endif
}

static ALWAYS_INLINE lanes polynomial(const float *coefficients, int degree, lanes x) {
    lanes sum = splat(coefficients[degree]);
    for (int i = degree - 1; i >= 0; i--) sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

// An odd function that rises to 1, as x P(x^2) / Q(x^2): a fit that minimises the relative error up to `limit`, past
// which the function rounds to 1. For tanh and erf, which fill many models, that is several times faster than SLEEF.
struct sigmoidal_fit {
    float limit;
    int degree;
    float p[6], q[6]; // from the constant term up
};

static ALWAYS_INLINE lanes evaluate_fit(const struct sigmoidal_fit *fit, lanes x) {
    lanes p = polynomial(fit->p, fit->degree, x * x), q = polynomial(fit->q, fit->degree, x * x);
    lane_mask sign = (lane_mask)x & INT32_MIN;
    lanes magnitude = (lanes)((lane_mask)x ^ sign), y = magnitude * p / q;
    return (lanes)((lane_mask)choose((magnitude >= fit->limit) | (y > 1), splat(1), y) | sign);
}

static inline lanes tanh_lanes(lanes x) {
    static const struct sigmoidal_fit fit = {
        .limit = 9,
        .degree = 4,
        .p = {1, 0.133839801F, 0.00349899638F, 2.06612676e-05F, 1.34198279e-08F},
        .q = {1, 0.46717301F, 0.0258902069F, 0.000329103874F, 7.80473215e-07F},
    };
    return evaluate_fit(&fit, x);
}

static inline lanes erf_lanes(lanes x) {
    static const struct sigmoidal_fit fit = {
        .limit = 3.92F,
        .degree = 5,
        .p = {1.12837923F, 0.18987973F, 0.0526793376F, 0.00374284759F, 0.000284339359F, 2.05388324e-06F},
        .q = {1, 0.501609445F, 0.113891467F, 0.0149240233F, 0.00115693372F, 3.81022801e-05F},
    };
    return evaluate_fit(&fit, x);
}

#else
static inline lanes tanh_lanes(lanes x) { return SLEEF(tanh, u35)(x); }
static inline lanes erf_lanes(lanes x) { return SLEEF(erf, u10)(x); }
#endif

#if ELEM_BITS == 32 && defined(FUSED_MULTIPLY_ADD)
// exp(-x^2) P(x) / Q(x), a fit like those above, with the rounding error of the square put back. GELU is made of this.
static inline lanes erfc_lanes(lanes x) {
    static const float p[] = {1, 1.23645437F, 0.729452193F, 0.228150666F, 0.0325544812F};
    static const float q[] = {1, 2.36483383F, 2.39787388F, 1.32133257F, 0.404413462F, 0.0577006042F};
    const float limit = 11; // past which the result is 0
    lanes magnitude = (lanes)((lane_mask)x & INT32_MAX);
    magnitude = choose(magnitude > limit, splat(limit), magnitude);
    lanes square = magnitude * magnitude, lost = multiply_add(magnitude, magnitude, -square);
    lanes ratio = polynomial(p, 4, magnitude) / polynomial(q, 5, magnitude);
    lanes y = exp_lanes(-square) * multiply_add(-lost, ratio, ratio);
    return choose(x < 0, 2 - y, y);
}
#else
static inline lanes erfc_lanes(lanes x) { return SLEEF(erfc, u15)(x); }
#endif

static inline lanes sigmoid_lanes(lanes x) { return 1 / (1 + exp_lanes(-x)); }

// SLEEF's overflows near the largest float, so a huge argument is scaled down first.
static inline lanes log1p_lanes(lanes x) {
    lane_mask huge = x > (elem)0x1p100;
    lanes y = SLEEF(log1p, u10)(choose(huge, x * (elem)0x1p-16, x));
    return choose(huge, y + (elem)(16 * M_LN2), y);
}

// max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
static inline lanes softplus_lanes(lanes x) {
    lane_mask positive = x > 0;
    return choose(positive, x, splat(0)) + SLEEF(log1p, u10)(exp_lanes(choose(positive, -x, x)));
}

static inline lanes load(const elem *from, size_t count) {
    lanes x = {0};
    memcpy(&x, from, count * sizeof(elem));
    return x;
}

static inline void store(elem *to, lanes x, size_t count) { memcpy(to, &x, count * sizeof(elem)); }

// The tail is padded to a whole vector, so that it is rounded as the rest is.
static ALWAYS_INLINE void map1(elem *out, const elem *in, size_t count, lanes (*function)(lanes)) {
    size_t tail = count % LANES, body = count - tail;
    for (size_t i = 0; i < body; i += LANES) store(out + i, function(load(in + i, LANES)), LANES);
    if (tail) store(out + body, function(load(in + body, tail)), tail);
}

static ALWAYS_INLINE void map2(elem *out, const elem *a, const elem *b, size_t count, lanes (*function)(lanes, lanes)) {
    size_t tail = count % LANES, body = count - tail;
    for (size_t i = 0; i < body; i += LANES) store(out + i, function(load(a + i, LANES), load(b + i, LANES)), LANES);
    if (tail) store(out + body, function(load(a + body, tail), load(b + body, tail)), tail);
}

#define DEFINE_UNARY(name) \
    static void name##_array(elem *out, const elem *in, size_t count) { map1(out, in, count, name##_lanes); }
#define DEFINE_BINARY(name)                                                           \
    static void name##_array(elem *out, const elem *a, const elem *b, size_t count) { \
        map2(out, a, b, count, name##_lanes);                                         \
    }
#define ENTRY(name) .name##_array = name##_array,

VECTOR_UNARY_FUNCTIONS(DEFINE_UNARY)
VECTOR_BINARY_FUNCTIONS(DEFINE_BINARY)

const struct vector_isa ISA_TABLE = {VECTOR_UNARY_FUNCTIONS(ENTRY) VECTOR_BINARY_FUNCTIONS(ENTRY)};
