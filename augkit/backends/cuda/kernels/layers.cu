// The point kernels whose strength at each pixel is read from a second picture, the layer.

__device__ inline float layer_at(const Site& site, int channel, float unit) {
    Picture layer(*site.operand);
    return layer.value(site.at.x, site.at.y, lesser(channel, layer.channels - 1)) * unit;
}

__device__ inline void apply(const OVERLAY& n, const Site& site, Values& pixel) {
    EACH_LANE(k) {
        if (k >= site.colors) break;
        int channel = site.at.first + k;
        float x = pixel.lane[k], amount = layer_at(site, channel, n.unit) - (float)n.zero;
        pixel.lane[k] = clip(x + amount * (x * (float)n.gains()[channel] + (float)n.shifts()[channel]), 0.0f, site.peak);
    }
}

__device__ inline void apply(const SHIFT_HSV& n, const Site& site, Values& pixel) {
    bool is_bgr = n.is_bgr != 0;
    float r = is_bgr ? pixel.lane[2] : pixel.lane[0], b = is_bgr ? pixel.lane[0] : pixel.lane[2];
    float amount = layer_at(site, 0, n.unit) - (float)n.zero, scale = (float)n.scale;
    Wheel wheel(r, pixel.lane[1], b);
    float turns = wheel.hue / greater(wheel.chroma, TINY) * (scale / 6) + amount * (float)n.hue;
    float saturation = clip(wheel.chroma / greater(wheel.value, TINY) * scale + amount * (float)n.saturation, 0.0f, 1.0f);
    wheel.value = clip(wheel.value * scale + amount * (float)n.value * site.peak, 0.0f, site.peak);
    wheel.chroma = saturation * wheel.value;
    wheel.hue = (turns - floorf(turns)) * 6 * wheel.chroma;
    wheel.write(r, pixel.lane[1], b);
    pixel.lane[0] = is_bgr ? b : r, pixel.lane[2] = is_bgr ? r : b;
}

__device__ inline void apply(const RELIGHT& n, const Site& site, Values& pixel) {
    float layer = layer_at(site, 0, n.unit), old = lightness_of(pixel, site.peak);
    float lifted = old + layer * (site.peak - old), replaced = layer > 0 ? layer * site.peak : old;
    set_lightness(pixel, old, n.replaces != 0 ? replaced : lifted, site.peak);
}
