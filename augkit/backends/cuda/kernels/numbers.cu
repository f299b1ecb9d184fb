// Arithmetic without doubles, which most GPUs run at a 64th of the speed of floats. The host narrows a plan's
// doubles in place, to the `Wide` and `Number` of the header, and only the kernel `exact` sees any.

template <class T> __device__ inline T lesser(T a, T b) { return b < a ? b : a; }
template <class T> __device__ inline T greater(T a, T b) { return b > a ? b : a; }

// NaN stays NaN.
template <class T> __device__ inline T clip(T x, T low, T high) { return lesser(greater(x, low), high); }

__device__ inline int modulo(int a, int b) { return (a % b + b) % b; }

// Safe to do arithmetic on, also for NaN and infinities.
constexpr int FARTHEST = 500000000;

__device__ inline int floor_index(double x) { return (int)floor(fmin(fmax(x, -(double)FARTHEST), (double)FARTHEST)); }

__device__ inline int floor_index(const Number& n) {
    return fabsf(n.value) < FARTHEST ? n.whole : n.value > 0 ? FARTHEST : -FARTHEST;
}

// The intrinsics keep the compiler from fusing a product into the sums whose rounding errors are wanted.
__device__ inline Wide added(Wide a, Wide b) {
    float sum = __fadd_rn(a.high, b.high), from_b = sum - a.high;
    return {sum, (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low)};
}

__device__ inline Wide divided(Wide a, Wide b) {
    b = added({b.high, 0}, {b.low, 0});
    float ratio = a.high / b.high;
    return {ratio, (fmaf(-ratio, b.high, a.high) + a.low - ratio * b.low) / b.high};
}

// a x + b.
__device__ inline Wide scaled(Wide a, float x, Wide b) {
    float product = __fmul_rn(a.high, x);
    return added({product, fmaf(a.high, x, -product) + a.low * x}, b);
}

// Rounded twice as on the CPU, so that both backends pick the same nearest pixel.
__device__ inline double scaled(double a, double x, double b) { return __dadd_rn(__dmul_rn(a, x), b); }

// A coordinate as its pixel and the way into it, which is as precise in a large picture as in a small one.
struct Position {
    int whole;
    float part;
};

__device__ inline Position position_of(Wide x) {
    float high = fminf(fmaxf(x.high, -1e8f), 1e8f), whole = floorf(high);
    float part = high - whole + (high == x.high ? fminf(fmaxf(x.low, -1e8f), 1e8f) : 0.0f), carry = floorf(part);
    return {(int)whole + (int)carry, part - carry};
}

__device__ inline int floor_index(Wide x) { return position_of(x).whole; }
