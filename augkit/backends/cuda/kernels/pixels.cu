// Reading and writing pixels. A thread works on one pixel, and on up to four of its channels at a time.

#define EACH_LANE(k) _Pragma("unroll") for (int k = 0; k < LANES; k++)

constexpr int LANES = 4;

struct Values {
    float lane[LANES];
};

// A pixel of a pass's target, and the first of the channels in hand.
struct Place {
    int x, y, first;
};

struct Tables {
    Job* jobs;
    const Pass* passes;
    const Op* ops;
    const Buffer* buffers;
    const Number* numbers;
    const double* doubles;  // the same numbers, as the plan has them
};

// The index within start..stop that a tap at `index` reads.
__device__ inline int border_index(int index, int start, int stop, int border) {
    if (start <= index && index < stop) return index;
    if (border == Border::EDGE || stop - start == 1) return index < start ? start : stop - 1;
    if (border == Border::WRAP) return start + modulo(index - start, stop - start);
    int repeat = border == Border::SYMMETRIC, period = 2 * (stop - start - 1 + repeat);
    int phase = modulo(index - start, period);
    return start + lesser(phase, period - repeat - phase);
}

struct Area {
    int left, top, right, bottom;

    __device__ int width() const { return greater(right - left, 0); }
    __device__ int height() const { return greater(bottom - top, 0); }
    __device__ bool is_empty() const { return right <= left || bottom <= top; }
};

__device__ inline Area area_of(const Rect& r) { return {(int)r.left, (int)r.top, (int)r.right, (int)r.bottom}; }

// A pass's window, cut to what a buffer has in memory.
__device__ inline Area readable(const Pass& pass, const Buffer& buffer) {
    Area a = area_of(pass.window), b = area_of(buffer.needed);
    return {greater(a.left, b.left), greater(a.top, b.top), lesser(a.right, b.right), lesser(a.bottom, b.bottom)};
}

// float16 is converted by hand: cuda_fp16.h is not there where only NVRTC is installed.
__device__ inline float from_half(unsigned bits) {
    unsigned size = bits & 0x7FFF;
    float value = size < 0x400 ? size * 0x1p-24f
                               : __uint_as_float(size < 0x7C00 ? (size << 13) + (112u << 23) : size << 13 | 0x7F800000);
    return bits & 0x8000 ? -value : value;
}

__device__ inline unsigned short to_half(float value) {
    unsigned bits = __float_as_uint(value), size = bits & 0x7FFFFFFF, half;
    if (size > 0x7F800000) half = 0x7E00;
    else if (size < 113u << 23) half = (unsigned)rintf(fabsf(value) * 0x1p24f);
    else half = lesser((size - (112u << 23) + 0xFFF + (size >> 13 & 1)) >> 13, 0x7C00u);
    return (unsigned short)(half | (bits >> 16 & 0x8000));
}

// Rounds half up. NaN becomes 0.
__device__ inline int to_whole(float value, float peak) { return (int)fminf(fmaxf(value + 0.5f, 0.0f), peak); }

// An interleaved buffer, with its fields in registers.
struct Picture {
    i64 address, row_stride;
    int channels, dtype, item_size;

    __device__ explicit Picture(const Buffer& b)
        : address(b.address), row_stride(b.row_stride), channels((int)b.channels), dtype((int)b.dtype),
          item_size((int)b.item_size) {}

    __device__ unsigned char* bytes(int x, int y) const {
        return (unsigned char*)(address + y * row_stride + (i64)x * (channels * item_size));
    }

    __device__ float value(int x, int y, int channel) const {
        const unsigned char* pixel = bytes(x, y);
        if (dtype == Dtype::UINT8) return __ldg(pixel + channel);
        if (dtype == Dtype::FLOAT32) return __ldg((const float*)pixel + channel);
        unsigned bits = __ldg((const unsigned short*)pixel + channel);
        return dtype == Dtype::UINT16 ? (float)bits : from_half(bits);
    }

    __device__ Values values(int x, int y, int first) const {
        Values result;
        EACH_LANE(k) result.lane[k] = first + k < channels ? value(x, y, first + k) : 0.0f;
        return result;
    }
};

__device__ inline void accumulate(Values& sums, const Values& values, float weight) {
    EACH_LANE(k) sums.lane[k] += values.lane[k] * weight;
}

__device__ inline void store(const Buffer& target, Place at, const Values& values) {
    i64 channel_stride = target.plane_stride ? target.plane_stride : target.item_size;
    i64 pixel_stride = target.plane_stride ? target.item_size : target.item_size * target.channels;
    i64 address = target.address + at.y * target.row_stride + at.x * pixel_stride + at.first * channel_stride;
    int dtype = (int)target.dtype, count = (int)target.channels - at.first;
    EACH_LANE(k) {
        if (k >= count) break;
        void* to = (void*)(address + k * channel_stride);
        float value = values.lane[k];
        if (dtype == Dtype::FLOAT32) *(float*)to = value;
        else if (dtype == Dtype::UINT8) *(unsigned char*)to = (unsigned char)to_whole(value, 255.0f);
        else if (dtype == Dtype::UINT16) *(unsigned short*)to = (unsigned short)to_whole(value, 65535.0f);
        else *(unsigned short*)to = to_half(value);
    }
}
