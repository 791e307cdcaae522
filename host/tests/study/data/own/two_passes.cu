#include "parts.cuh"

__global__ void normalise(double* rows, unsigned*) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double* first = rows + i * WIDTH;
    double total = 0;
    for (int at = 0; at < WIDTH; at++) total += first[at];
    double scale = share(1, total);
    for (int at = 0; at < WIDTH; at++) first[at] *= scale;
}
