#pragma once

// The weights are the same for every sample, so once this is unrolled they all stay in registers.
template <int N>
__device__ __forceinline__ float taps(const float* __restrict__ weights, const float* __restrict__ x) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++) sum += weights[i] * x[i];
    return sum;
}
