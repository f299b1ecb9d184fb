// Histogram equalization, of a whole picture and of its tiles.

constexpr int TOP_LEVEL = LEVELS - 1;

__device__ inline int level_of(float value, float peak) {
    return to_whole(__fmul_rn(value, TOP_LEVEL / peak), TOP_LEVEL);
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

__device__ inline void measure_share(const EQUALIZE& n, const Reading& reading, Share share) {
    Picture source(reading.source());
    visit_share(reading.area(), share, [&](int x, int y) {
        for (int c = 0; c < source.channels; c++)
            atomicAdd((unsigned*)reading.memory + c * LEVELS + level_of(source.value(x, y, c), n.peak), 1u);
    });
}

__device__ inline void finish_measuring(const EQUALIZE& n, const Reading& reading, Share share, float* table) {
    for (i64 c = share.part; c < reading.source().channels; c += THREADS)
        equalize((const unsigned*)reading.memory + c * LEVELS, (float)n.peak, table + c * LEVELS);
}

__device__ inline float map_color(const LOOKUP& n, Color color, float x) {
    return color.table[color.channel * LEVELS + level_of(x, n.peak)];
}

// EQUALIZE_TILES and CLAHE have the same parameters.
template <class Tiles> __device__ inline int luma_level(const Tiles& n, const Values& pixel) {
    const Number* weights = n.weights();
    float second = n.colors == 3 ? pixel.lane[1] : pixel.lane[0], third = n.colors == 3 ? pixel.lane[2] : pixel.lane[0];
    float sum = __fadd_rn(__fmul_rn(pixel.lane[0], (float)weights[0]), __fmul_rn(second, (float)weights[1]));
    return level_of(__fadd_rn(sum, __fmul_rn(third, (float)weights[2])), n.peak);
}

__device__ inline int tile_side(i64 side, float tiles) { return ((int)side - 1) / (int)tiles + 1; }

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

__device__ inline void measure_share(const EQUALIZE_TILES& n, const Reading& reading, Share share) {
    Picture source(reading.source());
    Area area = reading.area();
    if (area.is_empty()) return;
    int height = tile_side(reading.source().height, n.rows), width = tile_side(reading.source().width, n.columns);
    visit_share({0, 0, width * (int)n.columns, height * (int)n.rows}, share, [&](int x, int y) {
        int column = border_index(x, area.left, area.right, Border::REFLECT);
        int level = luma_level(n, source.values(column, border_index(y, area.top, area.bottom, Border::REFLECT), 0));
        atomicAdd((unsigned*)reading.memory + (y / height * (int)n.columns + x / width) * LEVELS + level, 1u);
    });
}

__device__ inline void finish_measuring(const EQUALIZE_TILES& n, const Reading& reading, Share share, float* table) {
    int height = tile_side(reading.source().height, n.rows), width = tile_side(reading.source().width, n.columns);
    double clip_limit = reading.tables.doubles[&n.clip_limit - reading.tables.numbers];
    if (!share.part) table[0] = (float)height, table[1] = (float)width;
    for (int tile = share.part; tile < (int)n.rows * (int)n.columns; tile += THREADS) {
        const unsigned* counts = (const unsigned*)reading.memory + tile * LEVELS;
        equalize_tile(counts, (i64)height * width, clip_limit, table + TILE_HEADER + tile * LEVELS);
    }
}

__device__ inline void apply(const CLAHE& n, const Site& site, Values& pixel) {
    const float* table = site.table();
    float u = site.at.x / table[1] - 0.5f, v = site.at.y / table[0] - 0.5f, left = floorf(u), top = floorf(v);
    int level = luma_level(n, pixel), rows = (int)n.rows, columns = (int)n.columns;
    auto along = [&](int row) {
        const float* entries = table + TILE_HEADER + clip(row, 0, rows - 1) * columns * LEVELS + level;
        float before = entries[clip((int)left, 0, columns - 1) * LEVELS];
        return before + (entries[clip((int)left + 1, 0, columns - 1) * LEVELS] - before) * (u - left);
    };
    float above = along((int)top);
    float gain = (above + (along((int)top + 1) - above) * (v - top) - level) * (site.peak / TOP_LEVEL);
    EACH_LANE(k) if (k < site.colors) pixel.lane[k] = clip(pixel.lane[k] + gain, 0.0f, site.peak);
}
