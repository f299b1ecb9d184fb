// What CUDA gives a kernel, for g++. The kernels use no barriers, so their threads can run one after another.

#include <algorithm>
#include <math.h>
#include <numeric>
#include <random>
#include <string.h>
#include <vector>

#define __device__
#define __global__
#define __noinline__
#define __launch_bounds__(...)
#define __trap __builtin_trap

static struct { unsigned x; } blockIdx, threadIdx;

inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __uint_as_float(unsigned bits) { float x; memcpy(&x, &bits, 4); return x; }
inline unsigned __float_as_uint(float x) { unsigned bits; memcpy(&bits, &x, 4); return bits; }
inline void atomicAdd(unsigned* count, unsigned more) { *count += more; }
inline void atomicMax(int* most, int other) { *most = std::max(*most, other); }

// The values that kernels have read from pictures: in all, and the most that one thread has.
extern "C" { long long loads, most_loads; }
template <class T> inline T __ldg(const T* at) { return loads++, *at; }

#define sinpif(x) ((float)sin(M_PI * (x)))

using Word = long long;
using Kernel = void (*)(Word, Word, Word, Word, Word, Word, Word, Word);

// All threads of all blocks, in a new random order each time.
extern "C" void walk_grid(Kernel kernel, unsigned blocks, unsigned threads, const Word* a) {
    static std::mt19937 random(0);
    std::vector<unsigned> order(size_t(blocks) * threads);
    std::iota(order.begin(), order.end(), 0u);
    std::shuffle(order.begin(), order.end(), random);
    for (unsigned i : order) {
        blockIdx.x = i / threads, threadIdx.x = i % threads;
        long long before = loads;
        kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
        most_loads = std::max(most_loads, loads - before);
    }
}
