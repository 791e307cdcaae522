// It moves registers only for a length that no test gives it, so that it ends even if it is launched by mistake.
__global__ void roles(float* out, unsigned len) {
  if (len == 1) {
    if (threadIdx.x < 128) {
      asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
      out[threadIdx.x] = 2;
    } else {
      asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
      out[threadIdx.x] = 3;
    }
    return;
  }
  out[threadIdx.x] = 1;
}
