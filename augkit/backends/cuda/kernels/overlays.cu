// The point kernels that lay something over a picture: another picture, or rectangles.

__device__ inline void apply(const BLEND& n, const Site& site, Values& pixel) {
    Values other = Picture(*site.operand).values(site.at.x, site.at.y, site.at.first);
    EACH_LANE(k) pixel.lane[k] = clip_to(pixel.lane[k] * (float)(1 - n.weight) + other.lane[k] * (float)n.weight, n.low, n.high);
}

__device__ inline bool within(int position, Number start, Number length, Number period) {
    int distance = position - floor_index(start), repeat = floor_index(period);
    if (repeat > 0) distance = modulo(distance, repeat);
    return 0 <= distance && distance < floor_index(length);
}

__device__ inline void apply(const ERASE& n, const Site& site, Values& pixel) {
    Place at = site.at;
    if (!within(at.y, n.top, n.height, n.period_y) || !within(at.x, n.left, n.width, n.period_x)) return;
    EACH_LANE(k) {
        int channel = at.first + k;
        if (channel >= lesser((int)n.filled, site.channels)) break;
        float z = n.std != 0 ? normal_deviate(uniform_draw(n.seed, at.y, (unsigned)at.x * site.channels + channel)) : 0.0f;
        pixel.lane[k] = clip_to(clip_to((float)n.fills()[channel], n.low, n.high) + z * (float)n.std, n.low, n.high);
    }
}
