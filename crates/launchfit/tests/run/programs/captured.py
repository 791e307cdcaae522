"""Launches to capture from Python: `captured.py cupy` or `captured.py torch`."""
import sys

if sys.argv[1] == "cupy":
    import cupy

    source = """
    __constant__ float gain = 2;
    extern "C" __global__ void scale(float* out, const float* in) {
      if (in[threadIdx.x] != threadIdx.x + 8) __trap();
      out[threadIdx.x] = gain * in[threadIdx.x];
    }"""
    out = cupy.zeros(256, cupy.float32)
    cupy.RawKernel(source, "scale")((1,), (256,), (out, cupy.arange(512, dtype=cupy.float32)[8:]))
else:
    import torch

    out = torch.softmax(torch.arange(8 << 20, device="cuda").float().sin().view(-1, 512), 1)
print(round(float(out.sum())))
