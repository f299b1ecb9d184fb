// The point kernels that add noise. The reference defines the draws.

// The finalizer of MurmurHash3.
__device__ inline unsigned mix(unsigned h) {
    h = (h ^ h >> 16) * 0x85EBCA6Bu;
    h = (h ^ h >> 13) * 0xC2B2AE35u;
    return h ^ h >> 16;
}

__device__ inline float uniform_draw(Number seed, int y, unsigned index) {
    unsigned key = mix(mix((unsigned)seed.whole) + y);
    return (mix((index * 0x9E3779B1u) ^ key) >> 9) * 0x1p-23f + 0x1p-24f;
}

__device__ inline float normal_deviate(float u) {
    constexpr float coefficients[] = {NORMAL_QUANTILE};
    float x = -2 - log2f(u * (1 - u)), result = 0;
#pragma unroll
    for (int i = 0; i < (int)(sizeof(coefficients) / sizeof(float)); i++) result = result * x + coefficients[i];
    return result * (u * 2 - 1);
}

__device__ inline float count_photons(float expected, float u) {
    if (!(expected < FEW_PHOTONS)) {
        float z = normal_deviate(u);
        return floorf(expected + sqrtf(expected) * z + (z * z + 2) * (1.0f / 6));
    }
    float chance = expf(-expected);
    int photons = 0;
    while (photons < POISSON_TERMS && (u -= chance) > 0) chance *= expected / ++photons;
    return (float)photons;
}

__device__ inline float draw_for(Color color, Number seed, bool per_channel) {
    return uniform_draw(seed, color.y, per_channel ? (unsigned)color.x * color.channels + color.channel : color.x);
}

__device__ inline float map_color(const GAUSSIAN_NOISE& n, Color color, float x) {
    float z = normal_deviate(draw_for(color, n.seed, n.per_channel != 0));
    return clip_to(x + (float)n.mean + z * (float)n.std, n.low, n.high);
}

__device__ inline float map_color(const SPECKLE_NOISE& n, Color color, float x) {
    float u = draw_for(color, n.seed, n.per_channel != 0);
    return clip(x * (u * (float)(n.most - n.least) + (float)n.least), 0.0f, color.peak);
}

__device__ inline float map_color(const IMPULSE_NOISE& n, Color color, float x) {
    float u = draw_for(color, n.seed, false);
    return u < (float)n.salt ? color.peak : u < (float)(n.salt + n.pepper) ? 0.0f : x;
}

__device__ inline float map_color(const SHOT_NOISE& n, Color color, float x) {
    float photons = count_photons(fmaxf(x * (float)(1 / n.photon), 0.0f), draw_for(color, n.seed, true));
    return clip(photons * (float)n.photon, 0.0f, color.peak);
}
