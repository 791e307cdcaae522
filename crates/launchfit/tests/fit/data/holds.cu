// Every value is held across the barrier, so nothing but memory can take them.
#define KERNEL(name) extern "C" __global__ void name(float* y)

__device__ __forceinline__ void reverse(float* y) {
    float v[80];
#pragma unroll
    for (int i = 0; i < 80; i++) v[i] = y[i * 1024 + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 80; i++) y[i * 1024 + threadIdx.x] = v[79 - i];
}

#define DEFINE(name) KERNEL(name) { reverse(y); }
DEFINE(holds)
