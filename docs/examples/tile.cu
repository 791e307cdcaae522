// Reverses each run of 256 values.
__global__ void reverse_tiles(float* values) {
    __shared__ float tile[256];
    float* own = values + blockIdx.x * 256;
    tile[threadIdx.x] = own[threadIdx.x];
    __syncthreads();
    own[threadIdx.x] = tile[255 - threadIdx.x];
}
