// Measurements, in two launches. In the first, each of `parts` threads takes a share of the pixels, and writes
// a partial result or adds to counts in `memory`. The second combines them in a fixed order, so that a result
// does not depend on how threads were scheduled.

constexpr int TOP_LEVEL = LEVELS - 1;
constexpr int TILE_HEADER = 2;  // a tile's height and width, ahead of the tiles' tables

__device__ inline int level_of(float value, double peak) {
    return to_whole(__fmul_rn(value, (float)(TOP_LEVEL / peak)), TOP_LEVEL);
}

// The numbers of EQUALIZE_TILES and of CLAHE.
struct Tiling {
    int rows, columns;
    double clip_limit, peak;
    const double* luma;

    __device__ explicit Tiling(const double* n)
        : rows((int)n[0]), columns((int)n[1]), clip_limit(n[2]), peak(n[3]), luma(n + 4) {}

    __device__ int tile_height(const Buffer& source) const { return ((int)source.height - 1) / rows + 1; }
    __device__ int tile_width(const Buffer& source) const { return ((int)source.width - 1) / columns + 1; }

    __device__ int level(const Values& pixel) const {
        bool has_colors = luma[0] == 3;
        float second = has_colors ? pixel.lane[1] : pixel.lane[0], third = has_colors ? pixel.lane[2] : pixel.lane[0];
        float sum = __fadd_rn(__fmul_rn(pixel.lane[0], (float)luma[1]), __fmul_rn(second, (float)luma[2]));
        return level_of(__fadd_rn(sum, __fmul_rn(third, (float)luma[3])), peak);
    }
};

template <class Visit> __device__ inline void visit_share(const Area& area, int part, int parts, Visit visit) {
    if (area.is_empty()) return;
    int width = area.width(), x = part % width, rows = parts / width, columns = parts % width;
    for (int y = area.top + part / width; y < area.bottom; y += rows) {
        visit(area.left + x, y);
        x += columns;
        if (x >= width) x -= width, y++;
    }
}

__device__ inline void measure_share(const Tables& tables, const Pass& pass, i64 memory, int part, int parts) {
    const Buffer& buffer = tables.buffers[pass.source];
    const double* numbers = tables.numbers + pass.numbers;
    Picture source(buffer);
    Area area = readable(pass, buffer);
    if (pass.sampler == Sampler::MEAN) {
        double sum = 0;
        visit_share(area, part, parts, [&](int x, int y) {
            for (int c = 0; c < source.channels; c++) sum += numbers[c] * source.value(x, y, c);
        });
        ((double*)memory)[part] = sum;
    } else if (pass.sampler == Sampler::RANGE) {
        for (int c = 0; c < source.channels; c++) {
            float low = __uint_as_float(0x7F800000), high = -low;
            visit_share(area, part, parts, [&](int x, int y) {
                float value = source.value(x, y, c);
                low = lesser(low, value), high = greater(high, value);
            });
            float* range = (float*)memory + 2 * ((i64)c * parts + part);
            range[0] = low, range[1] = high;
        }
    } else if (pass.sampler == Sampler::EQUALIZE) {
        visit_share(area, part, parts, [&](int x, int y) {
            for (int c = 0; c < source.channels; c++)
                atomicAdd((unsigned*)memory + c * LEVELS + level_of(source.value(x, y, c), numbers[0]), 1u);
        });
    } else if (!area.is_empty()) {
        Tiling tiling(numbers);
        int height = tiling.tile_height(buffer), width = tiling.tile_width(buffer);
        visit_share({0, 0, width * tiling.columns, height * tiling.rows}, part, parts, [&](int x, int y) {
            int column = border_index(x, area.left, area.right, Border::REFLECT);
            int level = tiling.level(source.values(column, border_index(y, area.top, area.bottom, Border::REFLECT), 0));
            atomicAdd((unsigned*)memory + (y / height * tiling.columns + x / width) * LEVELS + level, 1u);
        });
    }
}

__device__ inline void equalize(const unsigned* counts, double peak, float* table) {
    i64 total = 0, brightest = 0;
    for (int level = 0; level < LEVELS; level++) {
        total += counts[level];
        if (counts[level]) brightest = counts[level];
    }
    i64 step = (total - brightest) / TOP_LEVEL, below = step / 2;
    for (int level = 0; level < LEVELS; level++) {
        table[level] = (float)((step ? lesser<i64>(below / step, TOP_LEVEL) : level) * peak / TOP_LEVEL);
        below += counts[level];
    }
}

__device__ inline void equalize_tile(const unsigned* counts, i64 area, double clip_limit, float* table) {
    i64 limit = greater(floor_index(clip_limit * area / LEVELS), 1), excess = 0, total = 0;
    for (int level = 0; level < LEVELS; level++) excess += greater<i64>(counts[level] - limit, 0);
    int remainder = (int)(excess % LEVELS), distance = LEVELS / greater(remainder, 1);
    for (int level = 0; level < LEVELS; level++) {
        bool gets_remainder = level % distance == 0 && level / distance < remainder;
        total += lesser<i64>(counts[level], limit) + excess / LEVELS + gets_remainder;
        table[level] = (float)((2 * TOP_LEVEL * total + area) / (2 * area));
    }
}

// One block runs this. Its threads share out the channels or the tiles.
__device__ inline void finish_measuring(const Tables& tables, const Pass& pass, i64 memory, int parts, int thread) {
    const Buffer& source = tables.buffers[pass.source];
    const double* numbers = tables.numbers + pass.numbers;
    float* table = (float*)tables.buffers[pass.target].address;
    if (pass.sampler == Sampler::MEAN) {
        if (thread) return;
        Area area = readable(pass, source);
        double sum = 0;
        for (int part = 0; part < parts; part++) sum += ((const double*)memory)[part];
        table[0] = (float)(sum / greater<i64>((i64)area.width() * area.height(), 1));
    } else if (pass.sampler == Sampler::RANGE) {
        for (i64 c = thread; c < source.channels; c += THREADS) {
            const float* ranges = (const float*)memory + 2 * c * parts;
            float low = ranges[0], high = ranges[1];
            for (int i = 2; i < 2 * parts; i += 2) low = lesser(low, ranges[i]), high = greater(high, ranges[i + 1]);
            table[2 * c] = low, table[2 * c + 1] = high;
        }
    } else if (pass.sampler == Sampler::EQUALIZE) {
        for (i64 c = thread; c < source.channels; c += THREADS)
            equalize((const unsigned*)memory + c * LEVELS, numbers[0], table + c * LEVELS);
    } else {
        Tiling tiling(numbers);
        int height = tiling.tile_height(source), width = tiling.tile_width(source);
        if (!thread) table[0] = (float)height, table[1] = (float)width;
        for (int tile = thread; tile < tiling.rows * tiling.columns; tile += THREADS) {
            const unsigned* counts = (const unsigned*)memory + tile * LEVELS;
            equalize_tile(counts, (i64)height * width, tiling.clip_limit, table + TILE_HEADER + tile * LEVELS);
        }
    }
}
