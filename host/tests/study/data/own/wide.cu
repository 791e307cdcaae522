#include "parts.cuh"

__global__ void normalise(double* rows, unsigned* taken) {
    double* own = rows + take_row(taken) * WIDTH;
    double row[WIDTH], sum = 0;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) row[k] = own[k];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) sum += row[k];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) own[k] = share(row[k], sum);
}
