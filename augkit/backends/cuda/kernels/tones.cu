// The point kernels that map each value by a curve, and the measurement of a picture's range.

__device__ inline float map_color(const CONTRAST& n, Color color, float x) {
    return clip(x * (float)n.factor + (1 - (float)n.factor) * color.table[0], 0.0f, color.peak);
}

__device__ inline float map_color(const GAMMA& n, Color color, float x) {
    return x > 0 ? lesser(powf(x / color.peak, (float)n.gamma), 1.0f) * color.peak : greater(x, 0.0f);
}

__device__ inline float map_color(const CUBIC& n, Color color, float x) {
    int c = color.channel;
    float t = x / color.peak;
    return clip((((float)n.cube()[c] * t + (float)n.square()[c]) * t + (float)n.linear()[c]) * x, 0.0f, color.peak);
}

__device__ inline float map_color(const THRESHOLD& n, Color color, float x) {
    x = color.peak > 1 ? floorf(x + 0.5f) : x;
    return clip(x < (float)n.threshold ? x + (float)n.addend : x * (float)n.scale + (float)n.shift, 0.0f, color.peak);
}

__device__ inline float map_color(const POSTERIZE& n, Color color, float x) {
    float levels = (float)(1 << clip(floor_index(n.bits), 0, MAX_BITS)), span = color.peak > 1 ? color.peak + 1 : 1.0f;
    if (color.peak > 1) levels = lesser(levels, span), x += 0.5f;
    return clip(floorf(x * (levels / span)), 0.0f, levels - 1) * (span / levels);
}

__device__ inline void measure_share(const RANGE&, const Reading& reading, Share share) {
    Picture source(reading.source());
    for (int c = 0; c < source.channels; c++) {
        float low = __uint_as_float(0x7F800000), high = -low;
        visit_share(reading.area(), share, [&](int x, int y) {
            float value = source.value(x, y, c);
            low = lesser(low, value), high = greater(high, value);
        });
        float* range = (float*)reading.memory + 2 * ((i64)c * share.parts + share.part);
        range[0] = low, range[1] = high;
    }
}

__device__ inline void finish_measuring(const RANGE&, const Reading& reading, Share share, float* table) {
    for (i64 c = share.part; c < reading.source().channels; c += THREADS) {
        const float* ranges = (const float*)reading.memory + 2 * c * share.parts;
        float low = ranges[0], high = ranges[1];
        for (int i = 2; i < 2 * share.parts; i += 2) low = lesser(low, ranges[i]), high = greater(high, ranges[i + 1]);
        table[2 * c] = low, table[2 * c + 1] = high;
    }
}

__device__ inline float map_color(const STRETCH&, Color color, float x) {
    float low = color.table[2 * color.channel], high = color.table[2 * color.channel + 1];
    return clip(high > low ? (x - low) * (color.peak / (high - low)) : x, 0.0f, color.peak);
}
