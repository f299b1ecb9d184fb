// The bounds of what is not 0 in windows of bytes. A block takes a window, and each of its warps some rows.

struct Window {
    i64 left, top, right, bottom, origin, row_stride;
};

// How far what was found reaches towards each side, counted from the opposite one. So all 0 is nothing.
struct Reach {
    int left, top, right, bottom;
};

extern "C" __global__ void __launch_bounds__(THREADS) bounds(const Window* __restrict__ windows, Reach* found) {
    const Window& window = windows[blockIdx.x];
    int right = (int)window.right, bottom = (int)window.bottom;
    Reach own = {};
    for (int y = (int)window.top + (int)threadIdx.x / TILE_WIDTH; y < bottom; y += TILE_HEIGHT) {
        auto row = (const unsigned char*)(window.origin + y * window.row_stride);
        for (int x = (int)window.left + (int)threadIdx.x % TILE_WIDTH; x < right; x += TILE_WIDTH)
            if (row[x]) own = {greater(own.left, right - x), greater(own.top, bottom - y), greater(own.right, x + 1), y + 1};
    }
    if (!own.bottom) return;
    Reach& all = found[blockIdx.x];
    atomicMax(&all.left, own.left), atomicMax(&all.top, own.top);
    atomicMax(&all.right, own.right), atomicMax(&all.bottom, own.bottom);
}
