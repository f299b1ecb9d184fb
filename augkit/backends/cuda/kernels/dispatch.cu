// From a kernel's code to its body. A kernel without one does not compile, and an unknown code stops the launch.

// Not inlined: one copy serves all lanes.
template <class Kernel> __device__ __noinline__ float map_one_color(const Kernel& n, Color color, float x) {
    return map_color(n, color, x);
}

template <class Kernel> __device__ inline void apply(const Kernel& n, const Site& site, Values& pixel) {
    const float* table = site.operand ? site.table() : nullptr;
    EACH_LANE(k) {
        Color color = {table, site.at.x, site.at.y, site.at.first + k, site.channels, site.peak};
        if (k < site.colors) pixel.lane[k] = map_one_color(n, color, pixel.lane[k]);
    }
}

template <class Kernel> __device__ inline Values filter_colors(const Kernel& n, const Reading& reading, Place at) {
    Area area = reading.area();
    int x = clip(at.x, area.left, area.right - 1), y = clip(at.y, area.top, area.bottom - 1);
    Values centre = Picture(reading.source()).values(x, y, at.first), result = filtered(n, reading, at, centre);
    EACH_LANE(k) if (at.first + k < (int)n.colors) centre.lane[k] = result.lane[k];
    return centre;
}

template <class Kernel> __device__ inline const Kernel& numbers_of(const Tables& tables, i64 start) {
    return *(const Kernel*)(tables.numbers + start);
}

__device__ inline void run_point_kernel(const Tables& tables, const Op& op, Job& job, Place at, int channels,
                                        Values& pixel) {
    const Buffer* operand = op.operand == NONE ? nullptr : &tables.buffers[op.operand];
    int count = channels - at.first;
    Site site = {operand, &job, at, channels, count, lesser((int)op.colors - at.first, count), op.peak.wide.high};
#define CASE(KERNEL) case KERNEL::CODE: return apply(numbers_of<KERNEL>(tables, op.numbers), site, pixel);
    switch (op.kind) { POINT_KERNELS(CASE) }
#undef CASE
    __trap();
}

__device__ inline Values run_filter(const Reading& reading, Place at) {
#define CASE(KERNEL) \
    case KERNEL::CODE: return filter_colors(numbers_of<KERNEL>(reading.tables, reading.pass.numbers), reading, at);
    switch (reading.pass.sampler) { FILTERS(CASE) }
#undef CASE
    __trap();
    return {};
}

__device__ inline void start_measurement(const Reading& reading, Share share) {
#define CASE(KERNEL) \
    case KERNEL::CODE: return measure_share(numbers_of<KERNEL>(reading.tables, reading.pass.numbers), reading, share);
    switch (reading.pass.sampler) { MEASUREMENTS(CASE) }
#undef CASE
    __trap();
}

__device__ inline void finish_measurement(const Reading& reading, Share share) {
    float* table = (float*)reading.tables.buffers[reading.pass.target].address;
#define CASE(KERNEL) \
    case KERNEL::CODE: return finish_measuring(numbers_of<KERNEL>(reading.tables, reading.pass.numbers), reading, share, table);
    switch (reading.pass.sampler) { MEASUREMENTS(CASE) }
#undef CASE
    __trap();
}
