// The samplers that move pixels, and a pass's edges.

constexpr double MOST_STRETCH = 1 << 20;

struct Point {
    double x, y;
};

__device__ inline bool is_nearest(const Pass& pass) {
    return pass.interpolation == Interpolation::NEAREST || pass.sampler <= Sampler::NEAREST;
}

// Whether this is a displacement with a constant border.
__device__ inline bool fades(const Tables& tables, const Pass& pass) {
    return pass.fades;
}

// How much of a pixel is left by an edge at this distance.
__device__ inline float share(double distance, bool hard) {
    if (hard) return distance >= 0;
    return distance >= SOLID ? 1.0f : distance >= -SOLID ? (float)(distance + 0.5) : 0.0f;
}

__device__ inline Point displaced(const Buffer& grid, const Buffer& frame, double x, double y) {
    double u = __dmul_rn(x, (double)(grid.width - 1) / frame.width);
    double v = __dmul_rn(y, (double)(grid.height - 1) / frame.height);
    int left = (int)u, right = lesser(left + 1, (int)grid.width - 1);
    int top = (int)v, bottom = lesser(top + 1, (int)grid.height - 1);
    Picture nodes(grid);
    auto offset = [&](int axis) {
        double a = nodes.value(left, top, axis), b = nodes.value(right, top, axis);
        double before = scaled(nodes.value(left, bottom, axis) - a, v - top, a);
        double after = scaled(nodes.value(right, bottom, axis) - b, v - top, b);
        return scaled(after - before, u - left, before);
    };
    return {x + offset(0), y + offset(1)};
}

// Where in the source the centre of a target's pixel is.
__device__ inline Point locate(const Tables& tables, const Pass& pass, int column, int row) {
    double x = column + 0.5, y = row + 0.5;
    if (pass.sampler == Sampler::DISPLACE)
        return displaced(tables.buffers[pass.operand], tables.buffers[pass.target], x, y);
    const double* m = pass.matrix;
    Point point = {scaled(m[0], x, scaled(m[1], y, m[2])), scaled(m[3], x, scaled(m[4], y, m[5]))};
    double w = scaled(m[6], x, scaled(m[7], y, m[8]));
    if (w == 1) return point;
    return {__dmul_rn(point.x, 1 / w), __dmul_rn(point.y, 1 / w)};
}

// The share of a pixel that comes from the source, at `from`. The rest is fill.
__device__ inline float coverage(const Tables& tables, const Pass& pass, int x, int y, Point from) {
    bool hard = is_nearest(pass);
    float cover = readable(pass, tables.buffers[pass.source]).is_empty() ? 0.0f : 1.0f;
    for (int i = 0; i < pass.edge_count; i++) {
        const double* edge = pass.edges + 3 * i;
        cover *= share(scaled(edge[0], x + 0.5, scaled(edge[1], y + 0.5, edge[2])), hard);
    }
    if (fades(tables, pass)) {
        cover *= share(from.x - pass.window.left, hard) * share(pass.window.right - from.x, hard);
        cover *= share(from.y - pass.window.top, hard) * share(pass.window.bottom - from.y, hard);
    }
    return cover;
}

// Without this, a pass's `fill` and `fill_bytes` mean nothing.
__device__ inline bool has_fill(const Tables& tables, const Pass& pass) {
    return pass.edge_count > 0 || fades(tables, pass);
}

// One axis of a source.
struct Axis {
    int start, stop;  // the window
    int low, high;    // what may be read
    int border;

    __device__ int index(int tap) const { return clip(border_index(tap, start, stop, border), low, high - 1); }
};

struct Axes {
    Axis across, down;
};

__device__ inline Axes axes_of(const Tables& tables, const Pass& pass, const Buffer& buffer) {
    Area window = area_of(pass.window), area = readable(pass, buffer);
    int border = fades(tables, pass) ? Border::EDGE : (int)pass.border;
    return {{window.left, window.right, area.left, area.right, border},
            {window.top, window.bottom, area.top, area.bottom, border}};
}

__device__ inline const unsigned char* nearest_bytes(const Tables& tables, const Pass& pass, i64 buffer, Point from) {
    Axes axes = axes_of(tables, pass, tables.buffers[buffer]);
    int x = axes.across.index(floor_index(from.x)), y = axes.down.index(floor_index(from.y));
    return Picture(tables.buffers[buffer]).bytes(x, y);
}

__device__ inline bool moves_bytes(const Tables& tables, const Pass& pass) {
    const Buffer& target = tables.buffers[pass.target];
    if (pass.sampler != Sampler::DISPLACE) return pass.sampler == Sampler::MOVE;
    bool same_form = tables.buffers[pass.source].dtype == target.dtype && !target.plane_stride;
    return is_nearest(pass) && same_form && !pass.op_count && target.dtype != Dtype::FLOAT16;
}

__device__ inline void move_pixel(const Tables& tables, const Pass& pass, int x, int y) {
    Point from = locate(tables, pass, x, y);
    bool inside = coverage(tables, pass, x, y, from) > 0;
    if (inside && pass.sampler == Sampler::MOVE && pass.operand != NONE)
        inside = *nearest_bytes(tables, pass, pass.operand, from) != 0;
    if (!inside && pass.pasted) return;
    auto fill = has_fill(tables, pass) ? (const unsigned char*)(tables.numbers + pass.fill_bytes) : nullptr;
    const unsigned char* pixel = inside ? nearest_bytes(tables, pass, pass.source, from) : fill;
    Picture target(tables.buffers[pass.target]);
    unsigned char* to = target.bytes(x, y);
    for (int i = 0; i < target.channels * target.item_size; i++) to[i] = pixel ? pixel[i] : 0;
}

// The taps along one axis: begin..end, with weights that still need normalising.
struct Taps {
    int begin, end, interpolation;
    float offset, stretch, pace;  // `offset` is from the position to the centre of the first tap

    __device__ Taps(const Axis& axis, double position, int interpolation, double stretch, bool resizes)
        : interpolation(interpolation), stretch((float)stretch), pace(1 / (float)stretch) {
        int radius = interpolation == Interpolation::BICUBIC ? 2 : interpolation == Interpolation::LANCZOS ? 3 : 1;
        double support = interpolation == Interpolation::AREA ? stretch / 2 + 0.5 : stretch * radius;
        position = resizes ? fmin(fmax(position, (double)axis.low), (double)axis.high) : fmin(fmax(position, -1e8), 1e8);
        begin = floor_index(position - support + 0.5);
        end = -floor_index(0.5 - position - support);
        if (resizes) begin = greater(begin, axis.low), end = lesser(end, axis.high);
        offset = (float)(begin + 0.5 - position);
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
};

__device__ inline Values sample_moved(const Tables& tables, const Pass& pass, Point from, int first) {
    Picture source(tables.buffers[pass.source]);
    Axes axes = axes_of(tables, pass, tables.buffers[pass.source]);
    if (is_nearest(pass))
        return source.values(axes.across.index(floor_index(from.x)), axes.down.index(floor_index(from.y)), first);
    bool resizes = pass.sampler == Sampler::RESIZE;
    auto stretch = [&](double asked) { return resizes ? fmin(fmax(asked, 1.0), MOST_STRETCH) : 1.0; };
    Taps columns(axes.across, from.x, (int)pass.interpolation, stretch(pass.stretch_x), resizes);
    Taps rows(axes.down, from.y, (int)pass.interpolation, stretch(pass.stretch_y), resizes);
    Values sums = {};
    float total = 0;
    for (int row = rows.begin; row < rows.end; row++) {
        Values line = {};
        float line_total = 0, row_weight = rows.weight(row);
        int y = axes.down.index(row);
        for (int column = columns.begin; column < columns.end; column++) {
            float weight = columns.weight(column);
            accumulate(line, source.values(axes.across.index(column), y, first), weight);
            line_total += weight;
        }
        accumulate(sums, line, row_weight);
        total += line_total * row_weight;
    }
    EACH_LANE(k) sums.lane[k] /= total;
    return sums;
}
