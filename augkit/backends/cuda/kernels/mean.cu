// The measurement of a picture's mean, without the pixels that hold NaN.

struct Sum {
    Wide total;
    i64 count;
};

__device__ inline void measure_share(const MEAN& n, const Reading& reading, Share share) {
    Picture source(reading.source());
    const Number* weights = n.weights();
    Sum sum = {};
    visit_share(reading.area(), share, [&](int x, int y) {
        float value = 0;
        for (int c = 0; c < source.channels; c++) value += weights[c] * source.value(x, y, c);
        if (value == value) sum.total = added(sum.total, {value, 0}), sum.count++;
    });
    ((Sum*)reading.memory)[share.part] = sum;
}

__device__ inline void finish_measuring(const MEAN&, const Reading& reading, Share share, float* table) {
    if (share.part) return;
    const Sum* parts = (const Sum*)reading.memory;
    double total = 0;
    i64 count = 0;
    for (int part = 0; part < share.parts; part++) {
        Wide own = parts[part].total;
        total += (double)own.high + (own.low == own.low ? own.low : 0.0f);  // an infinite sum has NaN for its error
        count += parts[part].count;
    }
    table[0] = (float)(total / greater<i64>(count, 1));
}
