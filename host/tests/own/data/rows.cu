#include "width.cuh"

// Divides each row by its sum. A thread holds a whole row.
__global__ void normalise(double* rows, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    double row[WIDTH], sum = 0;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) row[k] = rows[i * WIDTH + k];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) sum += row[k];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) rows[i * WIDTH + k] = row[k] / sum;
}

__global__ void clear(double* rows) {
    rows[threadIdx.x] = 0;
}
