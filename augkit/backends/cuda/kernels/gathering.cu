// The filters that are no convolution: the extreme of a neighbourhood, and the mean along a ray.

__device__ inline Values filtered(const MORPH& n, const Reading& reading, Place at, Values centre) {
    const Buffer& element = reading.tables.buffers[reading.pass.operand];
    Picture source(reading.source()), marks(element);
    Area area = reading.area();
    int height = (int)element.height, width = (int)element.width;
    bool dilates = n.sign > 0;
    for (int j = 0; j < height; j++) {
        for (int i = 0; i < width; i++) {
            if (marks.value(i, j, 0) == 0) continue;
            int x = clip(at.x + i - width / 2, area.left, area.right - 1);
            int y = clip(at.y + j - height / 2, area.top, area.bottom - 1);
            Values values = source.values(x, y, at.first);
            EACH_LANE(k) {
                centre.lane[k] = dilates ? greater(centre.lane[k], values.lane[k]) : lesser(centre.lane[k], values.lane[k]);
            }
        }
    }
    return centre;
}

__device__ inline Values filtered(const ZOOM& n, const Reading& reading, Place at, Values centre) {
    Picture source(reading.source());
    Area area = reading.area();
    int count = clip(floor_index(n.count), 0, MAX_ZOOMS);
    float middle_x = (area.left + area.right - 1) * 0.5f, middle_y = (area.top + area.bottom - 1) * 0.5f;
    for (int zoom = 0; zoom < count; zoom++) {
        float shrink = 1 / (1 + (float)n.step * zoom);
        float x = fminf(fmaxf((at.x - middle_x) * shrink + middle_x, (float)area.left), area.right - 1.0f);
        float y = fminf(fmaxf((at.y - middle_y) * shrink + middle_y, (float)area.top), area.bottom - 1.0f);
        int left = (int)x, top = (int)y, right = lesser(left + 1, area.right - 1), bottom = lesser(top + 1, area.bottom - 1);
        float across = x - left, down = y - top;
        accumulate(centre, source.values(left, top, at.first), (1 - across) * (1 - down));
        accumulate(centre, source.values(right, top, at.first), across * (1 - down));
        accumulate(centre, source.values(left, bottom, at.first), (1 - across) * down);
        accumulate(centre, source.values(right, bottom, at.first), across * down);
    }
    EACH_LANE(k) centre.lane[k] /= count + 1;
    return centre;
}
