// Where a pass that moves pixels reads, and its edges. `R` is double in the kernel `exact`, and Wide elsewhere.

template <class R> struct Point {
    R x, y;
};

__device__ inline bool is_nearest(const Pass& pass) {
    return pass.interpolation == Interpolation::NEAREST || pass.sampler <= Sampler::NEAREST;
}

// How much of a pixel is left by an edge at this distance.
__device__ inline float share(Wide distance, bool hard) {
    float d = distance.high + distance.low;
    return hard ? d >= 0 : fminf(fmaxf(d + 0.5f, 0.0f), 1.0f);
}

__device__ inline float share(double distance, bool) { return distance >= 0; }

// How much is left by the two ends of an axis.
__device__ inline float share_within(Wide x, int start, int stop, bool hard) {
    return share(added(x, {-(float)start, 0}), hard) * share(added({-x.high, -x.low}, {(float)stop, 0}), hard);
}

__device__ inline float share_within(double x, int start, int stop, bool) { return start <= x && x <= stop; }

// a x + b y + c at a pixel's centre, for a row of a matrix or for an edge.
template <class R> __device__ inline R at_centre(const Real* row, int x, int y) {
    return scaled((R)row[0], x + 0.5f, scaled((R)row[1], y + 0.5f, (R)row[2]));
}

template <> __device__ inline double at_centre<double>(const Real* row, int x, int y) {
    return scaled(row[0].exact, x + 0.5, scaled(row[1].exact, y + 0.5, row[2].exact));
}

__device__ inline Point<double> projected(Point<double> point, double w) {
    if (w == 1) return point;
    return {__dmul_rn(point.x, 1 / w), __dmul_rn(point.y, 1 / w)};
}

__device__ inline Point<Wide> projected(Point<Wide> point, Wide w) {
    if (w.high == 1 && w.low == 0) return point;
    return {divided(point.x, w), divided(point.y, w)};
}

__device__ inline float scaled(float a, float x, float b) { return fmaf(a, x, b); }

// A displacement's offset at a pixel's centre.
template <class T> __device__ inline Point<T> offset_at(const Buffer& grid, const Buffer& frame, int x, int y) {
    T u = scaled(x + T(0.5), T(grid.width - 1) / T(frame.width), T(0));
    T v = scaled(y + T(0.5), T(grid.height - 1) / T(frame.height), T(0));
    int left = (int)u, right = lesser(left + 1, (int)grid.width - 1);
    int top = (int)v, bottom = lesser(top + 1, (int)grid.height - 1);
    Picture nodes(grid);
    auto offset = [&](int axis) {
        T a = nodes.value(left, top, axis), b = nodes.value(right, top, axis);
        T before = scaled(nodes.value(left, bottom, axis) - a, v - top, a);
        T after = scaled(nodes.value(right, bottom, axis) - b, v - top, b);
        return scaled(after - before, u - left, before);
    };
    return {offset(0), offset(1)};
}

__device__ inline void displace(const Buffer& grid, const Buffer& frame, int x, int y, Point<double>& from) {
    Point<double> offset = offset_at<double>(grid, frame, x, y);
    from = {x + 0.5 + offset.x, y + 0.5 + offset.y};
}

__device__ inline void displace(const Buffer& grid, const Buffer& frame, int x, int y, Point<Wide>& from) {
    Point<float> offset = offset_at<float>(grid, frame, x, y);
    from = {added({x + 0.5f, 0}, {offset.x, 0}), added({y + 0.5f, 0}, {offset.y, 0})};
}

// Where in the source the centre of a target's pixel is.
template <class R> __device__ inline Point<R> locate(const Tables& tables, const Pass& pass, int x, int y) {
    Point<R> from;
    if (pass.sampler == Sampler::DISPLACE) {
        displace(tables.buffers[pass.operand], tables.buffers[pass.target], x, y, from);
        return from;
    }
    from = {at_centre<R>(pass.matrix, x, y), at_centre<R>(pass.matrix + 3, x, y)};
    return pass.matrix[6].is_zero() && pass.matrix[7].is_zero() ? projected(from, (R)pass.matrix[8])
                                                                : projected(from, at_centre<R>(pass.matrix + 6, x, y));
}

// The share of a pixel that comes from the source, at `from`. The rest is fill.
template <class R> __device__ inline float coverage(const Tables& tables, const Pass& pass, int x, int y, Point<R> from) {
    bool hard = is_nearest(pass);
    float cover = readable(pass, tables.buffers[pass.source]).is_empty() ? 0.0f : 1.0f;
    for (int i = 0; i < (int)pass.edge_count; i++) cover *= share(at_centre<R>(pass.edges + 3 * i, x, y), hard);
    if (pass.fades) {
        Area window = area_of(pass.window);
        cover *= share_within(from.x, window.left, window.right, hard) * share_within(from.y, window.top, window.bottom, hard);
    }
    return cover;
}

// Without this, a pass's `fill` and `fill_bytes` mean nothing.
__device__ inline bool has_fill(const Pass& pass) { return pass.edge_count > 0 || pass.fades; }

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

__device__ inline Axes axes_of(const Pass& pass, const Buffer& buffer) {
    Area window = area_of(pass.window), area = readable(pass, buffer);
    int border = pass.fades ? Border::EDGE : (int)pass.border;
    return {{window.left, window.right, area.left, area.right, border},
            {window.top, window.bottom, area.top, area.bottom, border}};
}

template <class R> __device__ inline Point<int> nearest_pixel(const Pass& pass, const Buffer& buffer, Point<R> from) {
    Axes axes = axes_of(pass, buffer);
    return {axes.across.index(floor_index(from.x)), axes.down.index(floor_index(from.y))};
}

template <class R> __device__ inline const unsigned char* nearest_bytes(const Pass& pass, const Buffer& buffer, Point<R> from) {
    Point<int> pixel = nearest_pixel(pass, buffer, from);
    return Picture(buffer).bytes(pixel.x, pixel.y);
}

__device__ inline bool moves_bytes(const Tables& tables, const Pass& pass) {
    const Buffer& target = tables.buffers[pass.target];
    if (pass.sampler != Sampler::DISPLACE) return pass.sampler == Sampler::MOVE;
    bool same_form = tables.buffers[pass.source].dtype == target.dtype && !target.plane_stride;
    return is_nearest(pass) && same_form && !pass.op_count && target.dtype != Dtype::FLOAT16;
}

template <class R> __device__ inline void move_pixel(const Tables& tables, const Pass& pass, int x, int y, Point<R> from, bool inside) {
    if (inside && pass.sampler == Sampler::MOVE && pass.operand != NONE)
        inside = *nearest_bytes(pass, tables.buffers[pass.operand], from) != 0;
    if (!inside && pass.pasted) return;
    auto fill = has_fill(pass) ? (const unsigned char*)(tables.doubles + pass.fill_bytes) : nullptr;
    const unsigned char* pixel = inside ? nearest_bytes(pass, tables.buffers[pass.source], from) : fill;
    Picture target(tables.buffers[pass.target]);
    unsigned char* to = target.bytes(x, y);
    const Buffer& output = tables.buffers[pass.target];
    i64 step = inside ? tables.buffers[pass.source].repeat_stride : 0;  // the fill is the same for all
    for (int left = (int)output.repeats; left >= 0; left--, to += output.repeat_stride, pixel += step)
        for (int i = 0; i < target.channels * target.item_size; i++) to[i] = pixel ? pixel[i] : 0;
}
