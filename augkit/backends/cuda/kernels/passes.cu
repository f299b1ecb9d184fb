// The kernels. A launch runs one pass of each of many jobs: `works` says which blocks are whose.

#define PARAMETERS                                                                                         \
    Job *jobs, const Pass *__restrict__ passes, const Op *__restrict__ ops, const Buffer *__restrict__ buffers, \
        const Number *__restrict__ numbers, const double *__restrict__ doubles, const Work *__restrict__ works, i64 count

// The last whose blocks start at or before this one.
__device__ inline const Work& find_work(const Work* works, int count) {
    int low = 0, high = count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (works[middle].first_block <= blockIdx.x) low = middle;
        else high = middle;
    }
    return works[low];
}

// This thread's pixel, where a block is a tile of the area. False if the tile sticks out there.
__device__ inline bool find_pixel(const Work& work, const Area& area, int& x, int& y) {
    int tile = (int)(blockIdx.x - work.first_block), across = (area.width() + TILE_WIDTH - 1) / TILE_WIDTH;
    x = area.left + tile % across * TILE_WIDTH + (int)threadIdx.x % TILE_WIDTH;
    y = area.top + tile / across * TILE_HEIGHT + (int)threadIdx.x / TILE_WIDTH;
    return x < area.right && y < area.bottom;
}

template <class R> __device__ inline Values sample_nearest(const Reading& reading, Point<R> from, Place at) {
    Point<int> pixel = nearest_pixel(reading.pass, reading.source(), from);
    return Picture(reading.source()).values(pixel.x, pixel.y, at.first);
}

__device__ inline Values sample(const Reading& reading, Point<double> from, Place at) { return sample_nearest(reading, from, at); }

__device__ inline Values sample(const Reading& reading, Point<Wide> from, Place at) {
    if (reading.pass.sampler > Sampler::DISPLACE) return run_filter(reading, at);
    return is_nearest(reading.pass) ? sample_nearest(reading, from, at) : resampled(reading, from, at);
}

template <class R> __device__ inline void make_pixel(const Tables& tables, const Work& work) {
    const Pass& pass = tables.passes[work.step];
    Place at;
    if (!find_pixel(work, area_of(pass.region), at.x, at.y)) return;
    Point<R> from = locate<R>(tables, pass, at.x, at.y);
    float cover = coverage(tables, pass, at.x, at.y, from);
    if (moves_bytes(tables, pass)) return move_pixel(tables, pass, at.x, at.y, from, cover > 0);

    int channels = (int)tables.buffers[pass.source].channels;
    for (at.first = 0; at.first < channels; at.first += LANES) {
        Values pixel = {};
        if (cover > 0) pixel = sample({tables, pass, work.memory}, from, at);
        if (cover < 1 && has_fill(pass)) {
            EACH_LANE(k) {
                float fill = at.first + k < channels ? tables.numbers[pass.fill + at.first + k].value : 0.0f;
                pixel.lane[k] = cover > 0 ? fill + (pixel.lane[k] - fill) * cover : fill;
            }
        }
        for (int i = 0; i < (int)pass.op_count; i++)
            run_point_kernel(tables, tables.ops[pass.first_op + i], tables.jobs[work.job], at, channels, pixel);
        store(tables.buffers[pass.target], at, pixel);
    }
}

// The first half of a blur, a resize or a measurement.
extern "C" __global__ void __launch_bounds__(THREADS, 2) prepare(PARAMETERS) {
    Tables tables = {jobs, passes, ops, buffers, numbers, doubles};
    const Work& work = find_work(works, (int)count);
    const Pass& pass = passes[work.step];
    Reading reading = {tables, pass, work.memory};
    if (buffers[pass.target].slot == Slot::TABLE) {
        int part = (int)(blockIdx.x - work.first_block) * THREADS + (int)threadIdx.x;
        return start_measurement(reading, {part, (int)work.parts});
    }
    Area area = reading.area();
    area.top = (int)pass.region.top, area.bottom = (int)pass.region.bottom;
    int x, y;
    if (!find_pixel(work, area, x, y)) return;
    if (pass.sampler == Sampler::RESIZE) resize_down(reading, x, y);
    else blur_down(numbers_of<BLUR>(tables, pass.numbers), reading, x, y);
}

// The pixels of every pass that floats can make.
extern "C" __global__ void __launch_bounds__(THREADS, 2) finish(PARAMETERS) {
    make_pixel<Wide>({jobs, passes, ops, buffers, numbers, doubles}, find_work(works, (int)count));
}

// The one with doubles. It picks the same nearest pixels as the CPU, and makes a table of each measurement.
extern "C" __global__ void __launch_bounds__(THREADS, 2) exact(PARAMETERS) {
    Tables tables = {jobs, passes, ops, buffers, numbers, doubles};
    const Work& work = find_work(works, (int)count);
    const Pass& pass = passes[work.step];
    if (buffers[pass.target].slot != Slot::TABLE) return make_pixel<double>(tables, work);
    finish_measurement({tables, pass, work.memory}, {(int)threadIdx.x, (int)work.parts});
}
