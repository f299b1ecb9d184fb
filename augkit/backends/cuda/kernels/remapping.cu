// The point kernels that give each colour a new one: by its lightness, by a table, or by its density.

// That of HSL, in the picture's units.
__device__ inline float lightness_of(const Values& pixel, float peak) {
    float r = pixel.lane[0], g = pixel.lane[1], b = pixel.lane[2];
    return (clip(greater(greater(r, g), b), 0.0f, peak) + clip(lesser(lesser(r, g), b), 0.0f, peak)) * 0.5f;
}

__device__ inline void set_lightness(Values& pixel, float old, float wanted, float peak) {
    wanted = clip(wanted, 0.0f, peak);
    float gain = lesser(wanted, peak - wanted) / greater(lesser(old, peak - old), (float)DARKEST * peak);
#pragma unroll
    for (int k = 0; k < 3; k++) pixel.lane[k] = clip(wanted + (clip(pixel.lane[k], 0.0f, peak) - old) * gain, 0.0f, peak);
}

__device__ inline void apply(const BLEACH& n, const Site& site, Values& pixel) {
    float old = lightness_of(pixel, site.peak);
    set_lightness(pixel, old, old < (float)n.below * site.peak ? old * (float)n.gain : old, site.peak);
}

__device__ inline void apply(const TABLE_CURVE&, const Site& site, Values& pixel) {
    Picture table(*site.operand);
    int last = (int)site.operand->height - 1;
    EACH_LANE(k) {
        if (k >= site.colors) break;
        float place = clip(pixel.lane[k] * (last / site.peak), 0.0f, (float)last);
        int row = (int)fminf(fmaxf(place, 0.0f), (float)(last - 1)), column = site.at.first + k;
        float low = table.value(column, row, 0), high = table.value(column, row + 1, 0);
        pixel.lane[k] = clip(low + (high - low) * (place - row), 0.0f, 1.0f) * site.peak;
    }
}

__device__ inline void apply(const STAIN& n, const Site& site, Values& pixel) {
    float density[3], luma = 0;
#pragma unroll
    for (int k = 0; k < 3; k++) {
        float share = pixel.lane[k] / site.peak;
        luma += share * (float)n.weights()[k];
        density[k] = -logf(greater(share, (float)DARKEST));
    }
    bool is_tissue = luma < (float)n.below;
#pragma unroll
    for (int k = 0; k < 3; k++) {
        const Number* row = (is_tissue ? n.tissue() : n.matrix()) + 3 * k;
        float mixed = density[0] * (float)row[0] + density[1] * (float)row[1] + density[2] * (float)row[2];
        pixel.lane[k] = expf(-greater(mixed + (is_tissue ? (float)n.shifts()[k] : 0.0f), 0.0f)) * site.peak;
    }
}
