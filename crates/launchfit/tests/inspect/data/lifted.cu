// The patch around a thread's own pixel is the same for every neighbour, so nvcc loads it before the loops, with no line.
__device__ float4 fetch(const float4* pixels, size_t side, int x, int y) {
    return pixels[min(max(y, 0), (int)side - 1) * side + min(max(x, 0), (int)side - 1)];
}

__device__ float distance(const float4* pixels, size_t side, int x, int y, int dx, int dy) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < 25; i++) {
        float4 a = fetch(pixels, side, x + i % 5, y + i / 5), b = fetch(pixels, side, x + dx + i % 5, y + dy + i / 5);
        total += (a.x - b.x) * (a.y - b.y) * (a.z - b.z);
    }
    return total;
}

__global__ void compare(float* out, const float4* pixels, size_t side) {
    int x = threadIdx.x, y = blockIdx.x;
    float bins[16];
    for (int b = 0; b < 16; b++) bins[b] = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) bins[int(distance(pixels, side, x, y, dx, dy)) & 15] += 1;
    }
    out[x] = bins[x & 15];
}
