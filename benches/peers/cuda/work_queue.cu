// The queue: CUB's two ways to select indices, and the staged kernel. Blocks are whole warps here.
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

#include "peer.cuh"

namespace work_queue {

struct Above {
    float threshold;
    __device__ bool operator()(float value) const { return value > threshold; }
};

struct IndexAbove {
    const float* values;
    float threshold;
    __device__ bool operator()(uint32_t index) const { return __ldg(values + index) > threshold; }
};

// CUB's scratch memory is allocated when it first has to grow, which is before any timed launch.
template <class Select>
int with_scratch(Select select) {
    static void* scratch;
    static size_t capacity;
    size_t bytes = 0;
    select(nullptr, bytes);
    if (bytes > capacity) {
        cudaFree(scratch);
        if (cudaError_t error = cudaMalloc(&scratch, capacity = bytes)) return error;
    }
    return select(scratch, bytes);
}

template <bool flagged>
int with_cub(void** arguments, cudaStream_t stream) {
    const auto* values = argument<const float*>(arguments, 0);
    const auto len = argument<int64_t>(arguments, 1);
    const auto threshold = argument<float>(arguments, 2);
    auto* queue = argument<uint32_t*>(arguments, 3);
    auto* hits = argument<uint32_t*>(arguments, 5);
    const thrust::counting_iterator<uint32_t> indices(0);
    return with_scratch([&](void* scratch, size_t& bytes) {
        if constexpr (flagged) {
            return cub::DeviceSelect::FlaggedIf(scratch, bytes, indices, values, queue, hits, len, Above{threshold}, stream);
        } else {
            return cub::DeviceSelect::If(scratch, bytes, indices, queue, hits, len, IndexAbove{values, threshold}, stream);
        }
    });
}

constexpr uint32_t per_thread = 16;

__device__ uint32_t offset(uint32_t bit) { return (bit / 4 * blockDim.x + threadIdx.x) * 4 + bit % 4; }

__global__ void staged(const float* __restrict__ values, size_t len, float threshold, uint32_t* queue, size_t capacity,
                       uint32_t* hits) {
    __shared__ uint32_t block_hits, block_start;
    __shared__ uint16_t offsets[1024 * per_thread];
    const uint32_t lane = threadIdx.x % 32;
    const size_t start = size_t(blockIdx.x) * blockDim.x * per_thread;
    if (threadIdx.x == 0) block_hits = 0;
    __syncthreads();

    uint32_t mine = 0;
    if (uintptr_t(values) % 16 == 0 && start + blockDim.x * per_thread <= len) {
#pragma unroll
        for (uint32_t bit = 0; bit < per_thread; bit += 4) {
            const float4 v = *reinterpret_cast<const float4*>(values + start + offset(bit));
            mine |= ((v.x > threshold) | (v.y > threshold) << 1 | (v.z > threshold) << 2 | (v.w > threshold) << 3) << bit;
        }
    } else {
        for (uint32_t bit = 0; bit < per_thread && start + offset(bit) < len; bit++) {
            mine |= (values[start + offset(bit)] > threshold) << bit;
        }
    }

    uint32_t up_to_me = __popc(mine);
    for (uint32_t delta = 1; delta < 32; delta *= 2) {
        const uint32_t below = __shfl_up_sync(~0u, up_to_me, delta);
        if (lane >= delta) up_to_me += below;
    }
    const uint32_t warp_start = __shfl_sync(~0u, lane == 31 ? atomicAdd(&block_hits, up_to_me) : 0, 31);
    __syncthreads();
    const uint32_t count = block_hits;
    const uint32_t claimed = threadIdx.x == 0 ? atomicAdd(hits, count) : 0;
    uint32_t next = warp_start + up_to_me - __popc(mine);
#pragma unroll
    for (uint32_t bit = 0; bit < per_thread; bit++) {
        if (mine >> bit & 1) offsets[next++] = offset(bit);
    }
    if (threadIdx.x == 0) block_start = claimed;
    __syncthreads();

    const uint32_t first = block_start;
    const int fitting = first < capacity ? min(size_t(count), capacity - first) : 0;
    for (int i = int(threadIdx.x) - int(first % 32); i < fitting;) {
#pragma unroll
        for (int k = 0; k < 4; k++, i += blockDim.x) {
            if (i >= 0 && i < fitting) queue[first + i] = start + offsets[i];
        }
    }
}

PEER(queue_cub_flagged) { return with_cub<true>(arguments, stream); }
PEER(queue_cub_if) { return with_cub<false>(arguments, stream); }

PEER(queue_same) {
    return launch<staged>(blocks_for(argument<size_t>(arguments, 1), per_thread * block), block, arguments, stream, registers);
}

}  // namespace work_queue
