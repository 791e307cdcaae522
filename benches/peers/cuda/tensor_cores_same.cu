// The step `pipelined` of tensor-cores in CUDA C++: mma.sync and ldmatrix, behind stages that cp.async fills.
#include <cuda_bf16.h>

#include "peer.cuh"

namespace tensor_cores_same {

using bf16 = __nv_bfloat16;

constexpr unsigned ROWS = 256;
constexpr unsigned COLUMNS = 128;
constexpr unsigned STAGES = 4;
constexpr unsigned DEPTH = 32;
constexpr unsigned THREADS = ROWS / 64 * (COLUMNS / 64) * 32, PARTS = DEPTH / 16, WIDTH = DEPTH / 8;
constexpr unsigned ROWS_AT_ONCE = THREADS / WIDTH, COPIES = (ROWS + COLUMNS) / ROWS_AT_ONCE;
constexpr unsigned SHARED_BYTES = STAGES * (ROWS + COLUMNS) * WIDTH * sizeof(uint4);

struct Size {
    uint32_t m, n, k;
};

struct Factors {
    uint32_t a[4][4], b[4][4];
};

// Where a vector of row `first + row` is kept, for a `first` that is a multiple of 8.
__device__ inline uint32_t place(unsigned step, unsigned first, unsigned row, unsigned vector) {
    extern __shared__ uint4 stages[][ROWS + COLUMNS][WIDTH];
    return __cvta_generic_to_shared(&stages[step % STAGES][first + row][vector ^ (row * WIDTH / 8 % WIDTH)]);
}

__device__ inline void copy(uint32_t to, const uint4* from, unsigned bytes = 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

__device__ inline void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int pending>
__device__ inline void wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}

__device__ inline void load(uint32_t (&tile)[4], uint32_t from) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tile[0]), "=r"(tile[1]), "=r"(tile[2]), "=r"(tile[3])
                 : "r"(from)
                 : "memory");
}

__device__ inline void add(float (&sums)[4][4][8], const Factors& factors) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
#pragma unroll
        for (int j = 0; j < 8; j++) {
            float* sum = &sums[i][j / 2][j % 2 * 4];
            const uint32_t *a = factors.a[i], *b = &factors.b[j / 2][j % 2 * 2];
            asm volatile(
                "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
        }
    }
}

// Four lanes swap their quarters of four vectors, and each stores one whole.
__device__ inline void store(bf16* c, Size size, unsigned top, unsigned left, const float (&sums)[8]) {
    union {
        __nv_bfloat162 pairs[4];
        bf16 values[8];
        uint4 vector;
    } own;
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 4; i++) own.pairs[i] = __floats2bfloat162_rn(sums[2 * i], sums[2 * i + 1]);
#pragma unroll
    for (int swap = 0; swap < 4; swap++) {
        const int bit = swap / 2 + 1, first = swap % 2 * (3 - bit);
        const auto low = own.pairs[first], high = own.pairs[first + bit];
        const auto other = __shfl_xor_sync(~0u, lane & bit ? low : high, bit);
        own.pairs[first] = lane & bit ? other : low;
        own.pairs[first + bit] = lane & bit ? high : other;
    }
    const unsigned row = top + lane % 2 * 8 + lane / 4, column = left + lane % 4 / 2 * 8;
    if (row >= size.m) return;
    bf16* to = c + row * ((size.n + size_t(7)) / 8 * 8) + column;
    if (column + 8 <= size.n) {
        *reinterpret_cast<uint4*>(to) = own.vector;
        return;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        if (column + i < size.n) to[i] = own.values[i];
    }
}

__global__ void __launch_bounds__(THREADS, 1)
    multiply(const uint4* __restrict__ a, size_t, const uint4* __restrict__ b, size_t, bf16* c, size_t, Size size) {
    const unsigned me = threadIdx.x, lane = me % 32;
    const unsigned warp_row = me / 32 / (COLUMNS / 64) * 64, warp_column = me / 32 % (COLUMNS / 64) * 64;
    const unsigned vectors = (size.k + 7) / 8, steps = (size.k + DEPTH - 1) / DEPTH;
    const unsigned across = (size.n + COLUMNS - 1) / COLUMNS, tiles = (size.m + ROWS - 1) / ROWS * across;

    const auto read = [&](unsigned step, unsigned part) {
        Factors factors;
#pragma unroll
        for (int i = 0; i < 4; i++) load(factors.a[i], place(step, warp_row + 16 * i, lane % 16, 2 * part + lane / 16));
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const unsigned row = lane / 16 * 8 + lane % 8;
            load(factors.b[j], place(step, ROWS + warp_column + 16 * j, row, 2 * part + lane / 8 % 2));
        }
        return factors;
    };

    for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        const unsigned top = tile / across * ROWS, left = tile % across * COLUMNS;
        const uint4* sources[COPIES];
#pragma unroll
        for (unsigned i = 0; i < COPIES; i++) {
            const unsigned row = i * ROWS_AT_ONCE + me / WIDTH;
            sources[i] = i < ROWS / ROWS_AT_ONCE ? a + size_t(min(top + row, size.m - 1)) * vectors
                                                 : b + size_t(min(left + row - ROWS, size.n - 1)) * vectors;
        }
        // The steps go from the last terms to the first, so only the first can be short.
        const auto fetch = [&](unsigned step, bool is_first) {
            const unsigned vector = (steps - step - 1) * WIDTH + me % WIDTH;
            const bool is_inside = vector < vectors;
            const unsigned bytes = !is_first ? 16 : is_inside ? 2 * min(size.k - 8 * vector, 8u) : 0;
            if (is_inside || is_first) {
#pragma unroll
                for (unsigned i = 0; i < COPIES; i++) {
                    copy(place(step, i * ROWS_AT_ONCE, me / WIDTH, me % WIDTH), sources[i] + (is_inside ? vector : 0), bytes);
                }
            }
            commit();
        };

        __syncthreads();
#pragma unroll
        for (unsigned step = 0; step < STAGES; step++) fetch(step, step == 0);
        wait<STAGES - 1>();
        __syncthreads();

        float sums[4][4][8] = {};
        Factors factors = read(0, 0);
        for (unsigned step = 0; step < steps; step++) {
#pragma unroll
            for (unsigned part = 1; part < PARTS; part++) {
                const Factors next = read(step, part);
                add(sums, factors);
                factors = next;
            }
            wait<STAGES - 2>();
            __syncthreads();
            const Factors next = read(step + 1, 0);
            fetch(step + STAGES, false);
            add(sums, factors);
            factors = next;
        }

#pragma unroll
        for (int i = 0; i < 16; i++) {
            store(c, size, top + warp_row + i / 4 * 16, left + warp_column + i % 4 * 16, sums[i / 4][i % 4]);
        }
    }
}

PEER(tensor_same) {
    static const cudaError_t opted_in =
        cudaFuncSetAttribute(multiply, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES);
    if (opted_in) return opted_in;
    const Size size = argument<Size>(arguments, 6);
    const size_t tiles = blocks_for(size.m, ROWS) * blocks_for(size.n, COLUMNS);
    return launch<multiply>(tiles, THREADS, arguments, stream, registers, SHARED_BYTES);
}

}  // namespace tensor_cores_same
