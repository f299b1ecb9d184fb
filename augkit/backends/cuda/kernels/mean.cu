// The measurement of a picture's mean.

__device__ inline void measure_share(const MEAN& n, const Reading& reading, Share share) {
    Picture source(reading.source());
    const double* weights = n.weights();
    double sum = 0;
    visit_share(reading.area(), share, [&](int x, int y) {
        for (int c = 0; c < source.channels; c++) sum += weights[c] * source.value(x, y, c);
    });
    ((double*)reading.memory)[share.part] = sum;
}

__device__ inline void finish_measuring(const MEAN&, const Reading& reading, Share share, float* table) {
    if (share.part) return;
    Area area = reading.area();
    double sum = 0;
    for (int part = 0; part < share.parts; part++) sum += ((const double*)reading.memory)[part];
    table[0] = (float)(sum / greater<i64>((i64)area.width() * area.height(), 1));
}
