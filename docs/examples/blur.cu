// Blurs an image with a 9 x 9 Gaussian, checks a row against the CPU, and prints the time.
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int TAPS = 9;

// Each thread works down a column of the image.
__global__ void blur(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ weights, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x > side - TAPS) return;
    for (int y = blockIdx.y; y <= side - TAPS; y += gridDim.y) {
        float sum = 0;
        #pragma unroll
        for (int j = 0; j < TAPS; j++) {
            for (int i = 0; i < TAPS; i++) sum += weights[j * TAPS + i] * in[(y + j) * side + x + i];
        }
        out[y * side + x] = sum;
    }
}

static float* upload(const std::vector<float>& values) {
    float* copy;
    cudaMalloc(&copy, values.size() * sizeof(float));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return copy;
}

int main() {
    const int side = 4096, threads = 256, repeats = 100;
    std::vector<float> image(side * side), weights(TAPS * TAPS), row(side);
    for (int i = 0; i < side * side; i++) image[i] = i % 251 / 250.0f;
    for (int i = 0; i < TAPS * TAPS; i++) {
        int dx = i % TAPS - TAPS / 2, dy = i / TAPS - TAPS / 2;
        weights[i] = std::exp(-(dx * dx + dy * dy) / 8.0f) / 24;
    }
    float *in = upload(image), *out = upload(image), *taps = upload(weights);

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    for (int i = 0; i <= repeats; i++) {
        if (i == 1) cudaEventRecord(start);  // The first launch warms up.
        blur<<<dim3(side / threads, 1024), threads>>>(out, in, taps, side);
    }
    cudaEventRecord(stop);
    cudaMemcpy(row.data(), out, side * sizeof(float), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) return printf("%s\n", cudaGetErrorString(error)), 1;

    for (int x = 0; x <= side - TAPS; x++) {
        float sum = 0;
        for (int i = 0; i < TAPS * TAPS; i++) sum += weights[i] * image[i / TAPS * side + x + i % TAPS];
        if (std::fabs(row[x] - sum) > 1e-5f) return printf("pixel %d is %f, not %f\n", x, row[x], sum), 1;
    }
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    printf("correct, %.3f ms per image\n", ms / repeats);
}
