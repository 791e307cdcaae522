constexpr int WIDTH = 32;

__device__ inline unsigned take_row(unsigned* taken) {
    return atomicAdd(taken, 1);
}

__device__ inline double share(double value, double sum) {
    return value / sum;
}
