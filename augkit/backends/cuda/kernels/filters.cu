// The samplers that look at a pixel's neighbours. Their numbers start with how many channels are colours.

// The column or row that a filter's tap reads, or -1 for a zero.
__device__ inline int filter_index(int tap, int start, int stop, int border) {
    if (border == FilterBorder::CONSTANT) return start <= tap && tap < stop ? tap : -1;
    return border_index(tap, start, stop, border == FilterBorder::KEEP ? Border::EDGE : border);
}

struct Blur {
    int colors, border, radius;
    float falloff, amount, threshold, low, high;

    __device__ explicit Blur(const double* n)
        : colors((int)n[0]), border((int)n[1]), radius(clip(floor_index(n[2]), 0, MAX_RADIUS)), falloff((float)n[3]),
          amount((float)n[4]), threshold((float)n[5]), low((float)n[6]), high((float)n[7]) {}

    // Along one axis. `read` takes an index within start..stop.
    template <class Read> __device__ Values sum(int centre, int start, int stop, Read read) const {
        Values sums = {};
        float total = 0;
        for (int d = -radius; d <= radius; d++) {
            float weight = d ? expf(-falloff * (d * d)) : 1.0f;
            int index = filter_index(centre + d, start, stop, border);
            if (index >= 0) accumulate(sums, read(index), weight);
            total += weight;
        }
        EACH_LANE(k) sums.lane[k] /= total;
        return sums;
    }
};

// A blur's first half is in `memory`: float values for the region's rows and the source's readable columns.
__device__ inline float* half_blurred(const Pass& pass, const Area& area, int channels, i64 memory, int x, int y) {
    return (float*)memory + ((y - pass.region.top) * area.width() + (x - area.left)) * channels;
}

__device__ inline void blur_down(const Tables& tables, const Pass& pass, i64 memory, int x, int y) {
    Picture source(tables.buffers[pass.source]);
    Area area = readable(pass, tables.buffers[pass.source]);
    Blur blur(tables.numbers + pass.numbers);
    float* to = half_blurred(pass, area, source.channels, memory, x, y);
    for (int first = 0; first < source.channels; first += LANES) {
        Values sums = blur.sum(y, area.top, area.bottom, [&](int row) { return source.values(x, row, first); });
        EACH_LANE(k) if (first + k < source.channels) to[first + k] = sums.lane[k];
    }
}

__device__ inline Values blur_across(const Tables& tables, const Pass& pass, i64 memory, Place at, Values centre) {
    Area area = readable(pass, tables.buffers[pass.source]);
    Blur blur(tables.numbers + pass.numbers);
    int channels = (int)tables.buffers[pass.source].channels;
    int rim = lesser(lesser(at.x - area.left, area.right - 1 - at.x), lesser(at.y - area.top, area.bottom - 1 - at.y));
    if (blur.border == FilterBorder::KEEP && rim < blur.radius) return centre;
    Values blurred = blur.sum(at.x, area.left, area.right, [&](int column) {
        const float* pixel = half_blurred(pass, area, channels, memory, column, at.y) + at.first;
        Values values;
        EACH_LANE(k) values.lane[k] = at.first + k < channels ? pixel[k] : 0.0f;
        return values;
    });
    if (blur.amount == -1 && blur.threshold <= 0) return blurred;
    EACH_LANE(k) {
        float x = centre.lane[k], detail = x - blurred.lane[k];
        if (fabsf(detail) >= blur.threshold) centre.lane[k] = clip(x + detail * blur.amount, blur.low, blur.high);
    }
    return centre;
}

__device__ inline Values convolve(const Tables& tables, const Pass& pass, Place at) {
    Picture source(tables.buffers[pass.source]), weights(tables.buffers[pass.operand]);
    Area area = readable(pass, tables.buffers[pass.source]);
    int height = (int)tables.buffers[pass.operand].height, width = (int)tables.buffers[pass.operand].width;
    int border = (int)tables.numbers[pass.numbers + 1];
    Values sums = {};
    for (int j = 0; j < height; j++) {
        int y = filter_index(at.y + j - height / 2, area.top, area.bottom, border);
        for (int i = 0; i < width && y >= 0; i++) {
            float weight = weights.value(i, j, 0);
            int x = filter_index(at.x + i - width / 2, area.left, area.right, border);
            if (weight != 0 && x >= 0) accumulate(sums, source.values(x, y, at.first), weight);
        }
    }
    return sums;
}

// It settles the median's key a bit at a time, so it needs no array to sort.
__device__ inline Values median(const Tables& tables, const Pass& pass, Place at) {
    Picture source(tables.buffers[pass.source]);
    Area area = readable(pass, tables.buffers[pass.source]);
    int radius = clip(floor_index(tables.numbers[pass.numbers + 1]), 0, MAX_MEDIAN_RADIUS);
    bool whole = source.dtype == Dtype::UINT8 || source.dtype == Dtype::UINT16;
    constexpr unsigned SIGN = 1u << 31;
    unsigned keys[LANES] = {};
    for (unsigned bit = whole ? 1u << (8 * source.item_size - 1) : SIGN; bit; bit >>= 1) {
        int below[LANES] = {};
        for (int y = at.y - radius; y <= at.y + radius; y++) {
            for (int x = at.x - radius; x <= at.x + radius; x++) {
                int column = clip(x, area.left, area.right - 1), row = clip(y, area.top, area.bottom - 1);
                Values values = source.values(column, row, at.first);
                EACH_LANE(k) {
                    unsigned bits = __float_as_uint(values.lane[k]);
                    unsigned key = whole ? (unsigned)values.lane[k] : bits & SIGN ? ~bits : bits | SIGN;
                    below[k] += key < (keys[k] | bit);
                }
            }
        }
        EACH_LANE(k) if (below[k] <= 2 * radius * (radius + 1)) keys[k] |= bit;
    }
    Values result;
    EACH_LANE(k) result.lane[k] = whole ? (float)keys[k] : __uint_as_float(keys[k] & SIGN ? keys[k] ^ SIGN : ~keys[k]);
    return result;
}

__device__ inline Values sample_filtered(const Tables& tables, const Pass& pass, i64 memory, Place at) {
    Area area = readable(pass, tables.buffers[pass.source]);
    int x = clip(at.x, area.left, area.right - 1), y = clip(at.y, area.top, area.bottom - 1);
    Values centre = Picture(tables.buffers[pass.source]).values(x, y, at.first);
    Values filtered = pass.sampler == Sampler::BLUR       ? blur_across(tables, pass, memory, at, centre)
                      : pass.sampler == Sampler::CONVOLVE ? convolve(tables, pass, at)
                                                          : median(tables, pass, at);
    EACH_LANE(k) if (at.first + k < (int)tables.numbers[pass.numbers]) centre.lane[k] = filtered.lane[k];
    return centre;
}
