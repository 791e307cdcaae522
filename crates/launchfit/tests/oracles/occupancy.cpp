// Answers occupancy questions with the toolkit's cuda_occupancy.h: a line of numbers in, a line of numbers out.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
    cudaOccDeviceProp gpu;
    gpu.warpSize = 32;
    gpu.numSms = 1;
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    int block;
    bool opted_in;
    size_t dynamic;
    while (std::cin >> gpu.computeMajor >> gpu.computeMinor >> gpu.maxThreadsPerBlock >>
           gpu.maxThreadsPerMultiprocessor >> gpu.regsPerBlock >> gpu.regsPerMultiprocessor >> gpu.sharedMemPerBlock >>
           gpu.sharedMemPerMultiprocessor >> gpu.sharedMemPerBlockOptin >> gpu.reservedSharedMemPerBlock >>
           kernel.maxThreadsPerBlock >> kernel.numRegs >> kernel.sharedSizeBytes >> kernel.numBlockBarriers >>
           opted_in >> dynamic >> block >> state.carveoutConfig) {
        state.carveoutConfig -= 1;  // -1 is no preference.
        kernel.shmemLimitConfig = opted_in ? FUNC_SHMEM_LIMIT_OPTIN : FUNC_SHMEM_LIMIT_DEFAULT;
        kernel.maxDynamicSharedSizeBytes = dynamic;
        cudaOccResult result;
        int grid, suggested;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, block, dynamic) ||
            cudaOccMaxPotentialOccupancyBlockSize(&grid, &suggested, &gpu, &kernel, &state, dynamic)) {
            std::cout << "unknown\n";
        } else {
            std::cout << result.activeBlocksPerMultiprocessor << ' ' << suggested << '\n';
        }
    }
}
