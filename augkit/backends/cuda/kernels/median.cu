// The median filter.

// It settles the median's key a bit at a time, so it needs no array to sort.
__device__ inline Values filtered(const MEDIAN& n, const Reading& reading, Place at, Values) {
    Picture source(reading.source());
    Area area = reading.area();
    int radius = clip(floor_index(n.radius), 0, MAX_MEDIAN_RADIUS);
    bool whole = source.dtype == Dtype::UINT8 || source.dtype == Dtype::UINT16;
    constexpr unsigned SIGN = 1u << 31;
    unsigned keys[LANES] = {};
    for (unsigned bit = whole ? 1u << (8 * source.item_size - 1) : SIGN; bit; bit >>= 1) {
        int below[LANES] = {};
        for (int y = at.y - radius; y <= at.y + radius; y++) {
            for (int x = at.x - radius; x <= at.x + radius; x++) {
                int column = clip(x, area.left, area.right - 1), row = clip(y, area.top, area.bottom - 1);
                Values values = source.values(column, row, at.first);
                EACH_LANE(k) {
                    unsigned bits = __float_as_uint(values.lane[k]);
                    unsigned key = whole ? (unsigned)values.lane[k] : bits & SIGN ? ~bits : bits | SIGN;
                    below[k] += key < (keys[k] | bit);
                }
            }
        }
        EACH_LANE(k) if (below[k] <= 2 * radius * (radius + 1)) keys[k] |= bit;
    }
    Values result;
    EACH_LANE(k) result.lane[k] = whole ? (float)keys[k] : __uint_as_float(keys[k] & SIGN ? keys[k] ^ SIGN : ~keys[k]);
    return result;
}
