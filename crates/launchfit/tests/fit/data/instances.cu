template <int max_launch_bounds, int N>
__global__ void __launch_bounds__(max_launch_bounds) decay(float* y, const float* x, int steps) {
    float state[N] = {};
    for (int t = 0; t < steps; t++)
#pragma unroll
        for (int i = 0; i < N; i++) state[i] = state[i] * x[t] + i;
#pragma unroll
    for (int i = 0; i < N; i++) y[i * blockDim.x + threadIdx.x] = state[i];
}
template __global__ void decay<256, 40>(float*, const float*, int);
template __global__ void decay<128, 100>(float*, const float*, int);
