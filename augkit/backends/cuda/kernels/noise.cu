// Random numbers for pixels. plan.py defines the draws.

// The finalizer of MurmurHash3.
__device__ inline unsigned mix(unsigned h) {
    h = (h ^ h >> 16) * 0x85EBCA6Bu;
    h = (h ^ h >> 13) * 0xC2B2AE35u;
    return h ^ h >> 16;
}

__device__ inline float uniform_draw(double seed, int y, unsigned index) {
    unsigned key = mix(mix((unsigned)(i64)floor(fmin(fmax(seed, -0x1p40), 0x1p40))) + y);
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
