// nvcc gives these divisions line 0, and the sums live through the calls that they make.
__global__ void sums(float* out, const float* in, size_t n, size_t w, size_t h) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float acc[40];
    for (int j = 0; j < 40; j++) acc[j] = 0;
    for (size_t t = i; t < n; t += 1024) {
        size_t row = t / w;  // divides
        float x = in[row];
        if (x > 0) x = x * 3;
        size_t col = (t + 7) % h;  // divides
        float y = in[col];
#pragma unroll
        for (int j = 0; j < 40; j++)
            acc[j] += x * in[j + t] + y;  // accumulates
    }
    for (int j = 0; j < 40; j++) out[i * 40 + j] = acc[j];
}
