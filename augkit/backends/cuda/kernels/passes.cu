// The two kernels. A launch runs one pass of each of many jobs: `works` says which blocks are whose.

#define PARAMETERS                                                                                         \
    Job *jobs, const Pass *__restrict__ passes, const Op *__restrict__ ops, const Buffer *__restrict__ buffers, \
        const double *__restrict__ numbers, const Work *__restrict__ works, i64 count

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

// The first half of a blur or a measurement.
extern "C" __global__ void __launch_bounds__(THREADS) prepare(PARAMETERS) {
    Tables tables = {jobs, passes, ops, buffers, numbers};
    const Work& work = find_work(works, (int)count);
    const Pass& pass = passes[work.step];
    if (buffers[pass.target].slot == Slot::TABLE) {
        int part = (int)(blockIdx.x - work.first_block) * THREADS + (int)threadIdx.x;
        return start_measurement({tables, pass, work.memory}, {part, (int)work.parts});
    }
    Area area = readable(pass, buffers[pass.source]);
    area.top = (int)pass.region.top, area.bottom = (int)pass.region.bottom;
    int x, y;
    if (find_pixel(work, area, x, y)) blur_down(numbers_of<BLUR>(tables, pass.numbers), {tables, pass, work.memory}, x, y);
}

extern "C" __global__ void __launch_bounds__(THREADS) finish(PARAMETERS) {
    Tables tables = {jobs, passes, ops, buffers, numbers};
    const Work& work = find_work(works, (int)count);
    const Pass& pass = passes[work.step];
    if (buffers[pass.target].slot == Slot::TABLE)
        return finish_measurement({tables, pass, work.memory}, {(int)threadIdx.x, (int)work.parts});
    Place at;
    if (!find_pixel(work, area_of(pass.region), at.x, at.y)) return;
    if (moves_bytes(tables, pass)) return move_pixel(tables, pass, at.x, at.y);

    bool moves = pass.sampler <= Sampler::DISPLACE;
    Point from = locate(tables, pass, at.x, at.y);
    float cover = coverage(tables, pass, at.x, at.y, from);
    int channels = (int)buffers[pass.source].channels;
    for (at.first = 0; at.first < channels; at.first += LANES) {
        Values pixel = {};
        if (cover > 0)
            pixel = moves ? sample_moved(tables, pass, from, at.first) : run_filter({tables, pass, work.memory}, at);
        if (cover < 1 && has_fill(tables, pass)) {
            EACH_LANE(k) {
                float fill = at.first + k < channels ? (float)numbers[pass.fill + at.first + k] : 0.0f;
                pixel.lane[k] = cover > 0 ? fill + (pixel.lane[k] - fill) * cover : fill;
            }
        }
        for (int i = 0; i < pass.op_count; i++)
            run_point_kernel(tables, ops[pass.first_op + i], jobs[work.job], at, channels, pixel);
        store(buffers[pass.target], at, pixel);
    }
}
