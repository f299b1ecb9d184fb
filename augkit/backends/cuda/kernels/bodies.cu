// What the bodies of kernels get. A body is an overload on the struct of its kernel's parameters:
//
//   point kernel   void apply(const KERNEL&, const Site&, Values& pixel), or
//                  float map_color(const KERNEL&, Color, float value) if it maps each colour by itself
//   filter         Values filtered(const KERNEL&, const Reading&, Place, Values centre)
//   measurement    void measure_share(const KERNEL&, const Reading&, Share), and then, in a second launch,
//                  void finish_measuring(const KERNEL&, const Reading&, Share, float* table)
//
// A parameter is a `Number`, which reads as a float. No body may use doubles, except `finish_measuring`.
//
// Each thread of a measurement writes a partial result, or adds to counts, in the reading's `memory`. One block
// then combines them in a fixed order, so that a result does not depend on how threads were scheduled.

struct Site {
    const Buffer* operand;
    Job* job;
    Place at;
    int channels;
    int count, colors;  // how many of the lanes hold a channel, and how many a colour
    float peak;

    __device__ const float* table() const { return (const float*)operand->address; }
};

struct Color {
    const float* table;
    int x, y, channel, channels;
    float peak;
};

struct Reading {
    const Tables& tables;
    const Pass& pass;
    i64 memory;

    __device__ const Buffer& source() const { return tables.buffers[pass.source]; }
    __device__ Area area() const { return readable(pass, source()); }
};

// A thread's place among the `parts` that take the pixels, or in the second launch among one block's.
struct Share {
    int part, parts;
};

// What the first half of a blur or a resize leaves in `memory`: floats for the region's rows and the source's
// readable columns.
struct Halfway {
    float* floats;
    int left, top, width, channels;

    __device__ explicit Halfway(const Reading& reading)
        : floats((float*)reading.memory), left(reading.area().left), top((int)reading.pass.region.top),
          width(reading.area().width()), channels((int)reading.source().channels) {}

    __device__ float* pixel(int x, int y) const { return floats + ((i64)(y - top) * width + (x - left)) * channels; }

    __device__ void store(int x, int y, int first, const Values& values) const {
        EACH_LANE(k) if (first + k < channels) pixel(x, y)[first + k] = values.lane[k];
    }

    __device__ Values values(int x, int y, int first) const {
        Values result;
        EACH_LANE(k) result.lane[k] = first + k < channels ? __ldg(pixel(x, y) + first + k) : 0.0f;
        return result;
    }
};

__device__ inline float clip_to(float x, float low, float high) { return clip(x, low, high); }

template <class Visit> __device__ inline void visit_share(const Area& area, Share share, Visit visit) {
    if (area.is_empty()) return;
    int width = area.width(), x = share.part % width, rows = share.parts / width, columns = share.parts % width;
    for (int y = area.top + share.part / width; y < area.bottom; y += rows) {
        visit(area.left + x, y);
        x += columns;
        if (x >= width) x -= width, y++;
    }
}
