// The point ops. plan.py defines each one and its numbers.

constexpr float TINY = 1e-20f;  // stands in for a divisor of 0
constexpr int MOST_BITS = 16;

__device__ inline float clip_to(float x, double low, double high) { return clip(x, (float)low, (float)high); }

// The hue is in sixths of a turn, times the chroma.
struct Wheel {
    float hue, chroma, value;

    __device__ Wheel(float r, float g, float b) {
        value = greater(greater(r, g), b);
        chroma = value - lesser(lesser(r, g), b);
        hue = value == r ? g - b : value == g ? b - r + chroma * 2 : r - g + chroma * 4;
        if (hue < 0) hue += chroma * 6;
    }

    __device__ void write(float& r, float& g, float& b) const {
        r = value - clip(chroma * 2 - fabsf(hue - chroma * 3), 0.0f, chroma);
        g = value - clip(fabsf(hue - chroma * 2) - chroma, 0.0f, chroma);
        b = value - clip(fabsf(hue - chroma * 4) - chroma, 0.0f, chroma);
    }
};

__device__ inline void turn_hue(double turns, float& r, float& g, float& b) {
    Wheel wheel(r, g, b);
    wheel.hue += wheel.chroma * (float)(6 * (turns - ceil(turns)));
    if (wheel.hue < 0) wheel.hue += wheel.chroma * 6;
    wheel.write(r, g, b);
}

__device__ inline void adjust_hsv(const double* scale, const double* shift, float peak, float& r, float& g, float& b) {
    Wheel wheel(r, g, b);
    float turns = wheel.hue / greater(wheel.chroma, TINY) * (float)(scale[0] / 6) + (float)shift[0];
    float saturation = clip(wheel.chroma / greater(wheel.value, TINY) * (float)scale[1] + (float)shift[1], 0.0f, 1.0f);
    wheel.value = clip(wheel.value * (float)scale[2] + (float)shift[2] * peak, 0.0f, peak);
    wheel.chroma = wheel.chroma > 0 ? saturation * wheel.value : 0.0f;
    wheel.hue = (turns - floorf(turns)) * (wheel.chroma * 6);
    wheel.write(r, g, b);
}

__device__ inline void mix_colors(const double* matrix, float peak, Values& pixel) {
    float r = pixel.lane[0], g = pixel.lane[1], b = pixel.lane[2];
#pragma unroll
    for (int k = 0; k < 3; k++) {
        const double* row = matrix + 3 * k;
        pixel.lane[k] = clip(r * (float)row[0] + g * (float)row[1] + b * (float)row[2], 0.0f, peak);
    }
}

// What CLAHE adds to each colour, in levels.
__device__ inline float tile_gain(const Tiling& tiling, const float* table, Place at, const Values& pixel) {
    float u = at.x / table[1] - 0.5f, v = at.y / table[0] - 0.5f, left = floorf(u), top = floorf(v);
    int level = tiling.level(pixel);
    auto along = [&](int row) {
        const float* entries = table + TILE_HEADER + clip(row, 0, tiling.rows - 1) * tiling.columns * LEVELS + level;
        float before = entries[clip((int)left, 0, tiling.columns - 1) * LEVELS];
        return before + (entries[clip((int)left + 1, 0, tiling.columns - 1) * LEVELS] - before) * (u - left);
    };
    float above = along((int)top);
    return above + (along((int)top + 1) - above) * (v - top) - level;
}

__device__ inline bool within(int position, double start, double length, double period) {
    int distance = position - floor_index(start), repeat = floor_index(period);
    if (repeat > 0) distance = modulo(distance, repeat);
    return 0 <= distance && distance < floor_index(length);
}

__device__ inline void erase(const double* n, Place at, int channels, Values& pixel) {
    if (!within(at.y, n[0], n[2], n[4]) || !within(at.x, n[1], n[3], n[5])) return;
    double low = n[6], high = n[7], seed = n[8], deviation = n[9];
    const double* fills = n + 11;
    EACH_LANE(k) {
        int channel = at.first + k;
        if (channel >= lesser((int)n[10], channels)) break;
        float z = deviation != 0 ? normal_deviate(uniform_draw(seed, at.y, (unsigned)at.x * channels + channel)) : 0.0f;
        pixel.lane[k] = clip_to(clip_to((float)fills[channel], low, high) + z * (float)deviation, low, high);
    }
}

__device__ inline float posterize(double bits, float peak, float x) {
    float levels = (float)(1 << clip(floor_index(bits), 0, MOST_BITS)), span = peak > 1 ? peak + 1 : 1.0f;
    if (peak > 1) levels = lesser(levels, span), x += 0.5f;
    return clip(floorf(x * (levels / span)), 0.0f, levels - 1) * (span / levels);
}

// The ops that map each colour by itself. `table` is the operand's. Not inlined: one copy serves all lanes.
__device__ __noinline__ float map_color(const Op& op, const double* n, const float* table, Place at, int channels,
                                        int channel, float x) {
    float peak = (float)op.peak, t = x / peak;
    auto draw = [&](bool per_channel) {
        return uniform_draw(n[0], at.y, per_channel ? (unsigned)at.x * channels + channel : at.x);
    };
    switch (op.kind) {
    case PointOp::CONTRAST:
        return clip(x * (float)n[channels] + (1 - (float)n[channels]) * table[0], 0.0f, peak);
    case PointOp::GAMMA:
        return x > 0 ? lesser(powf(t, (float)n[0]), 1.0f) * peak : greater(x, 0.0f);
    case PointOp::CUBIC: {
        const double* c = n + 3 * channel;
        return clip((((float)c[2] * t + (float)c[1]) * t + (float)c[0]) * x, 0.0f, peak);
    }
    case PointOp::THRESHOLD:
        x = peak > 1 ? floorf(x + 0.5f) : x;
        return clip(x < (float)n[0] ? x + (float)n[1] : x * (float)n[2] + (float)n[3], 0.0f, peak);
    case PointOp::POSTERIZE:
        return posterize(n[0], peak, x);
    case PointOp::STRETCH: {
        float low = table[2 * channel], high = table[2 * channel + 1];
        return clip(high > low ? (x - low) * (peak / (high - low)) : x, 0.0f, peak);
    }
    case PointOp::LOOKUP:
        return table[channel * LEVELS + level_of(x, op.peak)];
    case PointOp::GAUSSIAN_NOISE:
        return clip_to(x + (float)n[2] + normal_deviate(draw(n[1] != 0)) * (float)n[3], n[4], n[5]);
    case PointOp::SPECKLE_NOISE:
        return clip(x * (draw(n[1] != 0) * (float)(n[3] - n[2]) + (float)n[2]), 0.0f, peak);
    case PointOp::IMPULSE_NOISE: {
        float u = draw(false);
        return u < (float)n[1] ? peak : u < (float)(n[1] + n[2]) ? 0.0f : x;
    }
    case PointOp::SHOT_NOISE:
        return clip(count_photons(fmaxf(x * (float)(1 / n[1]), 0.0f), draw(true)) * (float)n[1], 0.0f, peak);
    }
    return x;
}

__device__ inline void apply(const Tables& tables, const Op& op, Job& job, Place at, int channels, Values& pixel) {
    const double* n = tables.numbers + op.numbers;
    const float* table = op.operand == NONE ? nullptr : (const float*)tables.buffers[op.operand].address;
    float* x = pixel.lane;
    float peak = (float)op.peak;
    int count = channels - at.first, colors = lesser((int)op.colors - at.first, count);
    switch (op.kind) {
    case PointOp::LINEAR: {
        const double *scale = n + 2 + at.first, *shift = scale + channels;
        EACH_LANE(k) if (k < count) x[k] = clip_to(fmaf(x[k], (float)scale[k], (float)shift[k]), n[0], n[1]);
        return;
    }
    case PointOp::ROUND:
        EACH_LANE(k) x[k] = (float)to_whole(x[k], peak);
        return;
    case PointOp::CHECK_RANGE:
        EACH_LANE(k) if (k < count && fabsf(x[k]) > (float)n[0]) job.fault = Fault::OUT_OF_RANGE;
        return;
    case PointOp::MIX:
        return mix_colors(n, peak, pixel);
    case PointOp::HUE:
        return turn_hue(n[0], x[0], x[1], x[2]);
    case PointOp::HSV:
        return n[6] != 0 ? adjust_hsv(n, n + 3, peak, x[2], x[1], x[0]) : adjust_hsv(n, n + 3, peak, x[0], x[1], x[2]);
    case PointOp::CLAHE: {
        float gain = tile_gain(Tiling(n), table, at, pixel) * (peak / TOP_LEVEL);
        EACH_LANE(k) if (k < colors) x[k] = clip(x[k] + gain, 0.0f, peak);
        return;
    }
    case PointOp::BLEND: {
        Values other = Picture(tables.buffers[op.operand]).values(at.x, at.y, at.first);
        EACH_LANE(k) x[k] = clip_to(x[k] * (float)(1 - n[0]) + other.lane[k] * (float)n[0], n[1], n[2]);
        return;
    }
    case PointOp::ERASE:
        return erase(n, at, channels, pixel);
    default:
        EACH_LANE(k) if (k < colors) x[k] = map_color(op, n, table, at, channels, at.first + k, x[k]);
    }
}
