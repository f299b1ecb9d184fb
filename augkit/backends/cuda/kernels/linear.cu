// The point kernels that scale, round and check values.

__device__ inline void apply(const LINEAR& n, const Site& site, Values& pixel) {
    const Number *scale = n.scales() + site.at.first, *shift = n.shifts() + site.at.first;
    EACH_LANE(k) {
        if (k < site.count) pixel.lane[k] = clip_to(fmaf(pixel.lane[k], (float)scale[k], (float)shift[k]), n.low, n.high);
    }
}

__device__ inline void apply(const ROUND&, const Site& site, Values& pixel) {
    EACH_LANE(k) pixel.lane[k] = (float)to_whole(pixel.lane[k], site.peak);
}

__device__ inline void apply(const CHECK_RANGE& n, const Site& site, Values& pixel) {
    EACH_LANE(k) {
        if (k < site.count && (pixel.lane[k] < (float)n.low || pixel.lane[k] > (float)n.high)) site.job->fault = Fault::OUT_OF_RANGE;
    }
}
