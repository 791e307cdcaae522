extern __shared__ float rows[];

extern "C" __global__ void tile(float* data) {
    rows[threadIdx.x] = data[0];
    __syncthreads();
    data[1] = rows[3];
}
