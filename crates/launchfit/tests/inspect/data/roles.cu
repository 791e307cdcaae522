#include <cstdint>
#include <cstdio>

#ifndef RAISED
#define RAISED 232
#endif

// One warp group copies, and the others each keep 190 sums.
template <int N> __device__ __forceinline__ void work(const float* in, float* out, int n) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");  // role: 40
    out[threadIdx.x] = in[threadIdx.x];
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(RAISED));  // role: 232
  float sums[N];
#pragma unroll
  for (int j = 0; j < N; j++) sums[j] = j;
#pragma unroll 1
  for (int i = 0; i < n; i++) {
#pragma unroll
    for (int j = 0; j < N; j++) sums[j] = sums[j] * in[i] + 1;
  }
#pragma unroll
  for (int j = 0; j < N; j++) out[j * 384 + threadIdx.x] = sums[j];
}

extern "C" __global__ void __launch_bounds__(384, 1) bounded(const float* in, float* out, int n) { work<190>(in, out, n); }
extern "C" __global__ void unbounded(const float* in, float* out, int n) { work<190>(in, out, n); }

template <bool PRINTS> __device__ __forceinline__ void multiply(float* out, const uint4* in, uint64_t b) {
  float d[8] = {};
  uint4 a = in[threadIdx.x];
  asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
  for (int i = 0; i < 2; i++) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16 {%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%9,%10,%11}, %12, 1, 1, 1, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b + i));
    if (PRINTS) printf(".");
  }
  asm volatile("wgmma.commit_group.sync.aligned;");
  asm volatile("wgmma.wait_group.sync.aligned 0;");
  for (int j = 0; j < 8; j++) out[j * 128 + threadIdx.x] = d[j];
}

extern "C" __global__ void overlapped(float* out, const uint4* in, uint64_t b) { multiply<false>(out, in, b); }
extern "C" __global__ void serialised(float* out, const uint4* in, uint64_t b) { multiply<true>(out, in, b); }
