// The mock driver's module. After a change: nvcc -arch=sm_90 -cubin scale.cu
__constant__ float gain;

extern "C" {
__global__ void scale(float* out, float** rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += gain * rows[0][i] * *rows[1];
}
__global__ void scale_down(float* out, float** rows) { *out = 0; }
__global__ void textured(float* out, cudaTextureObject_t in) { *out = tex1Dfetch<float>(in, 0); }
__global__ void surfaced(float* out, cudaSurfaceObject_t in) { surf1Dwrite(*out, in, 0); }
__global__ void calls(float* out, float (*f)(float)) { *out = f(*out); }
__global__ void allocates(void** out, size_t bytes) { *out = malloc(bytes); }
}

__device__ float half(float x) { return x / 2; }
__global__ void lend(float (**f)(float)) { *f = half; }
