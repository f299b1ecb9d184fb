// The measurement of a picture's mean, without the pixels that hold NaN.

struct Sum {
    double total;
    i64 count;
};

__device__ inline void measure_share(const MEAN& n, const Reading& reading, Share share) {
    Picture source(reading.source());
    const double* weights = n.weights();
    Sum sum = {};
    visit_share(reading.area(), share, [&](int x, int y) {
        double value = 0;
        for (int c = 0; c < source.channels; c++) value += weights[c] * source.value(x, y, c);
        if (value == value) sum.total += value, sum.count++;
    });
    ((Sum*)reading.memory)[share.part] = sum;
}

__device__ inline void finish_measuring(const MEAN&, const Reading& reading, Share share, float* table) {
    if (share.part) return;
    const Sum* parts = (const Sum*)reading.memory;
    Sum sum = {};
    for (int part = 0; part < share.parts; part++) sum.total += parts[part].total, sum.count += parts[part].count;
    table[0] = (float)(sum.total / greater<i64>(sum.count, 1));
}
