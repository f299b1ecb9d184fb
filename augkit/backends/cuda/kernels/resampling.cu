// The samplers that weigh several pixels. A resize with many taps goes down the columns in one launch, and along
// the rows in the next. With few, floats in memory between the two would cost more than they save.

// The taps along one axis: begin..end, with weights that still need normalising.
struct Taps {
    int begin, end, interpolation;
    float offset, stretch, pace;  // `offset` is from the position to the centre of the first tap

    __device__ Taps(const Pass& pass, const Axis& axis, Wide from, const Real& asked) : interpolation((int)pass.interpolation) {
        bool resizes = pass.sampler == Sampler::RESIZE;
        stretch = resizes ? fminf(fmaxf(asked.wide.high, 1.0f), MOST_STRETCH) : 1.0f;
        pace = 1 / stretch;
        int radius = interpolation == Interpolation::BICUBIC ? 2 : interpolation == Interpolation::LANCZOS ? 3 : 1;
        float support = interpolation == Interpolation::AREA ? stretch / 2 + 0.5f : stretch * radius;
        Position at = position_of(from);
        if (resizes && at.whole < axis.low) at = {axis.low, 0};
        if (resizes && at.whole >= axis.high) at = {axis.high, 0};
        begin = at.whole + (int)floorf(at.part - support + 0.5f);
        end = at.whole + (int)ceilf(at.part + support - 0.5f);
        if (resizes) begin = greater(begin, axis.low), end = lesser(end, axis.high);
        offset = (begin - at.whole) + 0.5f - at.part;
    }

    __device__ float weight(int tap) const {
        float pixels = fabsf(offset + (tap - begin)), d = pixels * pace;
        if (interpolation == Interpolation::BILINEAR) return fmaxf(1 - d, 0.0f);
        if (interpolation == Interpolation::AREA) return clip(stretch / 2 + 0.5f - pixels, 0.0f, 1.0f);
        if (interpolation == Interpolation::BICUBIC)
            return d < 1 ? (1.5f * d - 2.5f) * d * d + 1 : d < 2 ? ((-0.5f * d + 2.5f) * d - 4) * d + 2 : 0;
        float angle = 3.14159265f * d;
        return d < 1e-4f ? 1 : d < 3 ? 3 * sinpif(d) * sinpif(d / 3) / (angle * angle) : 0;
    }

    template <class Read> __device__ Values mean(Read read) const {
        Values sums = {};
        float total = 0;
        for (int tap = begin; tap < end; tap++) {
            float share = weight(tap);
            accumulate(sums, read(tap), share);
            total += share;
        }
        total = 1 / total;
        EACH_LANE(k) sums.lane[k] *= total;
        return sums;
    }
};

__device__ inline void resize_down(const Reading& reading, int x, int y) {
    const Pass& pass = reading.pass;
    Picture source(reading.source());
    Taps rows(pass, axes_of(pass, reading.source()).down, locate<Wide>(reading.tables, pass, 0, y).y, pass.stretch_y);
    for (int first = 0; first < source.channels; first += LANES)
        Halfway(reading).store(x, y, first, rows.mean([&](int row) { return source.values(x, row, first); }));
}

__device__ inline Values resampled(const Reading& reading, Point<Wide> from, Place at) {
    const Pass& pass = reading.pass;
    Axes axes = axes_of(pass, reading.source());
    Taps columns(pass, axes.across, from.x, pass.stretch_x);
    if (reading.memory) {
        Halfway halfway(reading);
        return columns.mean([&](int column) { return halfway.values(column, at.y, at.first); });
    }
    Picture source(reading.source());
    return Taps(pass, axes.down, from.y, pass.stretch_y).mean([&](int row) {
        int y = axes.down.index(row);
        return columns.mean([&](int column) { return source.values(axes.across.index(column), y, at.first); });
    });
}
