// The point kernels that need all three colours of a pixel.

constexpr float TINY = 1e-20f;  // stands in for a divisor of 0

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

__device__ inline void apply(const MIX& n, const Site& site, Values& pixel) {
    float r = pixel.lane[0], g = pixel.lane[1], b = pixel.lane[2];
#pragma unroll
    for (int k = 0; k < 3; k++) {
        const Number* row = n.matrix() + 3 * k;
        pixel.lane[k] = clip(r * (float)row[0] + g * (float)row[1] + b * (float)row[2], 0.0f, site.peak);
    }
}

__device__ inline void apply(const HUE& n, const Site&, Values& pixel) {
    Wheel wheel(pixel.lane[0], pixel.lane[1], pixel.lane[2]);
    wheel.hue += wheel.chroma * (6 * (n.turns - ceilf(n.turns)));
    if (wheel.hue < 0) wheel.hue += wheel.chroma * 6;
    wheel.write(pixel.lane[0], pixel.lane[1], pixel.lane[2]);
}

__device__ inline void adjust_hsv(const HSV& n, float peak, float& r, float& g, float& b) {
    Wheel wheel(r, g, b);
    float turns = wheel.hue / greater(wheel.chroma, TINY) * (float)(n.hue_scale / 6) + (float)n.hue_shift;
    float saturation = wheel.chroma / greater(wheel.value, TINY) * (float)n.saturation_scale + (float)n.saturation_shift;
    wheel.value = clip(wheel.value * (float)n.value_scale + (float)n.value_shift * peak, 0.0f, peak);
    wheel.chroma = wheel.chroma > 0 ? clip(saturation, 0.0f, 1.0f) * wheel.value : 0.0f;
    wheel.hue = (turns - floorf(turns)) * (wheel.chroma * 6);
    wheel.write(r, g, b);
}

__device__ inline void apply(const HSV& n, const Site& site, Values& pixel) {
    float* x = pixel.lane;
    if (n.is_bgr != 0) adjust_hsv(n, site.peak, x[2], x[1], x[0]);
    else adjust_hsv(n, site.peak, x[0], x[1], x[2]);
}
