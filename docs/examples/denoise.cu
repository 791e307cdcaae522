// Non-local means: a pixel becomes the mean of its neighbours, weighted by how alike their surroundings are.
__global__ void denoise(float* __restrict__ out, const float* __restrict__ in, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 5 || y < 5 || x >= width - 5 || y >= height - 5) return;
    const float* centre = in + y * width + x;
    float sum = 0, total = 0;
    #pragma unroll
    for (int dy = -3; dy <= 3; dy++) {
        #pragma unroll
        for (int dx = -3; dx <= 3; dx++) {
            const float* other = centre + dy * width + dx;
            float distance = 0;
            for (int j = -2; j <= 2; j++) {
                for (int i = -2; i <= 2; i++) {
                    float step = centre[j * width + i] - other[j * width + i];
                    distance += step * step;
                }
            }
            float weight = __expf(-distance);
            sum += weight * *other;
            total += weight;
        }
    }
    out[y * width + x] = sum / total;
}
