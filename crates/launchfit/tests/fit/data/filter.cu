#include "taps.cuh"

template <int N>
__global__ void filter(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ weights, int n) {
#pragma unroll 1
    for (int t = threadIdx.x; t < n - N; t += blockDim.x) y[t] = taps<N>(weights, x + t);
}

template __global__ void filter<TAPS>(float*, const float*, const float*, int);
template __global__ void filter<2>(float*, const float*, const float*, int);
