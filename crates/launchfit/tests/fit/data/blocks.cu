// Each kernel but the last says in its own way that it is written for 128 threads, on the line with `here`.
#include <cassert>

#define THREADS 128
#define BOUNDED(threads) __launch_bounds__(threads)

extern "C" __global__ void BOUNDED(THREADS) by_macro(float* x) { x[threadIdx.x] = 1; }  // here: by_macro

template <int N>
__global__ void __launch_bounds__(N / 2) by_template(float* x) { x[threadIdx.x] = 1; }  // here: by_template
template __global__ void by_template<256>(float*);

extern "C" __global__ void asserted(float* x, int n) {
    assert(n > 0 && blockDim.x == THREADS);  // here: asserted
    x[threadIdx.x] = n;
}

extern "C" __global__ void indirect(float* x, int n) {
    __shared__ float2 tile[2][THREADS];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (i >= n) return;
    for (int k = 0; k < n; k++) {
        tile[k & 1][t] = make_float2(x[i], k);  // here: indirect
        __syncthreads();
        x[i] = tile[k & 1][k % THREADS].x;
    }
}

__device__ __noinline__ void put(float* tile, int slot, float value) {
    tile[slot] = value;  // here: in_callee
}

extern "C" __global__ void in_callee(float* x, int n) {
    __shared__ float tile[THREADS];
    put(tile, threadIdx.x, x[n]);
    __syncthreads();
    x[threadIdx.x] = tile[n];
}

extern "C" __global__ void square(float* x, int n) {
    __shared__ float tile[8][16];
    tile[threadIdx.y][threadIdx.x] = x[n];  // here: square
    __syncthreads();
    x[threadIdx.x] = tile[n][n];
}

extern "C" __global__ void any_block(float* x, int n) {
    __shared__ float tile[THREADS], sums[32];
    for (int i = threadIdx.x; i < THREADS; i += blockDim.x) tile[i] = x[i];
    if (threadIdx.x < 64) tile[threadIdx.x] += 1;
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = x[n];
    __syncthreads();
    x[threadIdx.x] = tile[threadIdx.x % THREADS] + sums[n];
}
