// The filters that weigh a pixel's neighbours.

// The column or row that a filter's tap reads, or -1 for a zero.
__device__ inline int filter_index(int tap, int start, int stop, int border) {
    if (border == FilterBorder::CONSTANT) return start <= tap && tap < stop ? tap : -1;
    return border_index(tap, start, stop, border == FilterBorder::KEEP ? Border::EDGE : border);
}

struct Blur {
    int border, radius;
    float falloff, amount, threshold, low, high;

    __device__ explicit Blur(const BLUR& n)
        : border((int)n.border), radius(clip(floor_index(n.radius), 0, MAX_RADIUS)), falloff((float)n.falloff),
          amount((float)n.amount), threshold((float)n.threshold), low((float)n.low), high((float)n.high) {}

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

__device__ inline void blur_down(const BLUR& n, const Reading& reading, int x, int y) {
    Picture source(reading.source());
    Area area = reading.area();
    Blur blur(n);
    for (int first = 0; first < source.channels; first += LANES) {
        Values sums = blur.sum(y, area.top, area.bottom, [&](int row) { return source.values(x, row, first); });
        Halfway(reading).store(x, y, first, sums);
    }
}

__device__ inline Values filtered(const BLUR& n, const Reading& reading, Place at, Values centre) {
    Area area = reading.area();
    Blur blur(n);
    Halfway halfway(reading);
    int rim = lesser(lesser(at.x - area.left, area.right - 1 - at.x), lesser(at.y - area.top, area.bottom - 1 - at.y));
    if (blur.border == FilterBorder::KEEP && rim < blur.radius) return centre;
    Values blurred = blur.sum(at.x, area.left, area.right, [&](int column) { return halfway.values(column, at.y, at.first); });
    if (blur.amount == -1 && blur.threshold <= 0) return blurred;
    EACH_LANE(k) {
        float x = centre.lane[k], detail = x - blurred.lane[k];
        if (fabsf(detail) >= blur.threshold) centre.lane[k] = clip(x + detail * blur.amount, blur.low, blur.high);
    }
    return centre;
}

__device__ inline Values filtered(const CONVOLVE& n, const Reading& reading, Place at, Values) {
    const Buffer& matrix = reading.tables.buffers[reading.pass.operand];
    Picture source(reading.source()), weights(matrix);
    Area area = reading.area();
    int height = (int)matrix.height, width = (int)matrix.width;
    int border = (int)n.border;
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
