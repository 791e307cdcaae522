// A 9 x 9 filter. Each thread works down a column of the image.
__global__ void blur(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ weights, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= side - 8) return;
    for (int y = blockIdx.y; y < side - 8; y += gridDim.y) {
        float sum = 0;
        #pragma unroll
        for (int j = 0; j < 9; j++) {
            for (int i = 0; i < 9; i++) sum += weights[j * 9 + i] * in[(y + j) * side + x + i];
        }
        out[y * side + x] = sum;
    }
}
