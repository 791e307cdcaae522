// kernels/src/lib.rs as it would be written in CUDA C++: restricted pointers, 32-bit indices, and no bounds checks.

constexpr int row_len = 1024, tile = 32, bodies_per_block = 256, kinds_in_table = 64;
constexpr int scanners = 256, run_len = 15, chunk_len = scanners * run_len, stencil_rows = 8, levels = 256;
constexpr unsigned all_lanes = 0xffffffff;

template <typename T>
__device__ T warp_sum(T value) {
    for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(all_lanes, value, mask);
    return value;
}

__device__ float block_sum(float value) {
    __shared__ float partials[32], total;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    value = warp_sum(value);
    if (lane == 0) partials[warp] = value;
    __syncthreads();
    if (warp == 0) {
        value = warp_sum(lane < blockDim.x / 32 ? partials[lane] : 0);
        if (lane == 0) total = value;
    }
    __syncthreads();
    return total;
}

extern "C" __global__ void softmax(const float* __restrict__ x, float* __restrict__ out, int rows) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    if (row >= rows) return;
    const size_t first = size_t(row) * row_len + threadIdx.x % 32;
    float values[row_len / 32], top = -INFINITY, sum = 0;
#pragma unroll
    for (int k = 0; k < row_len / 32; k++) top = fmaxf(top, values[k] = x[first + k * 32]);
    for (int mask = 16; mask > 0; mask /= 2) top = fmaxf(top, __shfl_xor_sync(all_lanes, top, mask));
#pragma unroll
    for (float& value : values) sum += value = expf(value - top);
    const float scale = 1 / warp_sum(sum);
#pragma unroll
    for (int k = 0; k < row_len / 32; k++) out[first + k * 32] = values[k] * scale;
}

extern "C" __global__ void layer_norm(const float* __restrict__ x, const float* __restrict__ gain,
                                      const float* __restrict__ bias, float* __restrict__ out, int width) {
    x += size_t(blockIdx.x) * width;
    out += size_t(blockIdx.x) * width;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) sum += x[i];
    const float mean = block_sum(sum) / width;
    for (int i = threadIdx.x; i < width; i += blockDim.x) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = rsqrtf(block_sum(squares) / width + 1e-5f);
    for (int i = threadIdx.x; i < width; i += blockDim.x) out[i] = (x[i] - mean) * scale * gain[i] + bias[i];
}

extern "C" __global__ void reduction(const float* __restrict__ x, float* __restrict__ sums, int len) {
    const int first = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    float sum = 0;
    for (int i = first; i < len / 4; i += threads) {
        const float4 v = reinterpret_cast<const float4*>(x)[i];
        sum += (v.x + v.y) + (v.z + v.w);
    }
    for (int i = len / 4 * 4 + first; i < len; i += threads) sum += x[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

extern "C" __global__ void __launch_bounds__(tile* tile)
    matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int width, int height, int depth) {
    __shared__ float A[tile][tile], B[tile][tile];
    const int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * tile + x, row = blockIdx.y * tile + y;
    float sum = 0;
    for (int start = 0; start < depth; start += tile) {
        A[y][x] = row < height && start + x < depth ? a[row * depth + start + x] : 0;
        B[y][x] = column < width && start + y < depth ? b[(start + y) * width + column] : 0;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < tile; k++) sum += A[y][k] * B[k][x];
        __syncthreads();
    }
    if (row < height && column < width) c[row * width + column] = sum;
}

extern "C" __global__ void __launch_bounds__(bodies_per_block)
    n_body(const float4* __restrict__ bodies, float4* __restrict__ accelerations, int len) {
    __shared__ float4 near[bodies_per_block];
    const int me = threadIdx.x, i = blockIdx.x * bodies_per_block + me;
    const float4 mine = i < len ? bodies[i] : float4{};
    float4 pull{};
    for (int start = 0; start < len; start += bodies_per_block) {
        near[me] = start + me < len ? bodies[start + me] : float4{};
        __syncthreads();
        for (int j = 0; j < bodies_per_block; j++) {
            const float4 other = near[j];
            const float x = other.x - mine.x, y = other.y - mine.y, z = other.z - mine.z;
            const float closeness = rsqrtf(x * x + (y * y + (z * z + 0.01f)));
            const float weight = other.w * closeness * closeness * closeness;
            pull.x += x * weight;
            pull.y += y * weight;
            pull.z += z * weight;
        }
        __syncthreads();
    }
    if (i < len) accelerations[i] = pull;
}

extern "C" __global__ void options(const float* __restrict__ spots, const float* __restrict__ strikes,
                                   const float* __restrict__ all_years, float2* __restrict__ prices, int len) {
    constexpr float rate = 0.02f, volatility = 0.3f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) {
        const float spot = spots[i], strike = strikes[i], years = all_years[i];
        const float spread = volatility * sqrtf(years);
        const float d = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
        const float discounted = strike * expf(-rate * years);
        const float call = spot * normcdff(d) - discounted * normcdff(d - spread);
        prices[i] = {call, call - spot + discounted};
    }
}

struct Table {
    float prices[kinds_in_table];
};

extern "C" __global__ void look_up(const float* __restrict__ kinds, float* __restrict__ prices, int len, Table table) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x)
        prices[i] = table.prices[unsigned(kinds[i]) % kinds_in_table];
}

extern "C" __global__ void limit(float4* __restrict__ speeds, float4* __restrict__ peaks, int len) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) {
        const float4 old = speeds[i], peak = peaks[i];
        const float4 speed{fminf(old.x, 0.5f), fminf(old.y, 0.5f), fminf(old.z, 0.5f), fminf(old.w, 0.5f)};
        speeds[i] = speed;
        peaks[i] = {fmaxf(peak.x, speed.x), fmaxf(peak.y, speed.y), fmaxf(peak.z, speed.z), fmaxf(peak.w, speed.w)};
    }
}

__device__ unsigned warp_scan(unsigned value) {
    for (int delta = 1; delta < 32; delta *= 2) {
        const unsigned below = __shfl_up_sync(all_lanes, value, delta);
        if (threadIdx.x % 32 >= delta) value += below;
    }
    return value;
}

__device__ unsigned block_scan(unsigned value) {
    __shared__ unsigned totals[scanners / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    value = warp_scan(value);
    if (lane == 31) totals[warp] = value;
    __syncthreads();
    if (warp == 0) {
        const unsigned up_to_warp = warp_scan(lane < scanners / 32 ? totals[lane] : 0);
        if (lane < scanners / 32) totals[lane] = up_to_warp;
    }
    __syncthreads();
    return warp > 0 ? totals[warp - 1] + value : value;
}

__device__ unsigned look_back(volatile unsigned long long* status, int chunk, unsigned total) {
    constexpr unsigned long long of_chunk = 1ull << 32, of_all = 2ull << 32;
    const int lane = threadIdx.x % 32;
    if (lane == 0) status[chunk] = of_chunk | total;
    unsigned before = 0;
    for (int back = lane + 1;; back += 32) {
        unsigned long long word;
        do word = back <= chunk ? status[chunk - back] : of_all;
        while (__any_sync(all_lanes, word == 0));
        const unsigned whole = __ballot_sync(all_lanes, word >= of_all);
        before += warp_sum(whole == 0 || lane < __ffs(whole) ? unsigned(word) : 0);
        if (whole != 0) break;
    }
    if (lane == 0) status[chunk] = of_all | (before + total);
    return before;
}

extern "C" __global__ void __launch_bounds__(scanners)
    scan(const unsigned* __restrict__ x, unsigned long long* status, unsigned* __restrict__ out, int len) {
    __shared__ unsigned values[chunk_len], before;
    const int me = threadIdx.x, start = blockIdx.x * chunk_len;
#pragma unroll
    for (int k = 0; k < run_len; k++) {
        const int i = k * scanners + me;
        values[i] = start + i < len ? x[start + i] : 0;
    }
    __syncthreads();
    unsigned sum = 0;
    for (int k = 0; k < run_len; k++) sum += values[me * run_len + k];
    const unsigned up_to_me = block_scan(sum);
    if (me >= scanners - 32) {
        const unsigned found = look_back(status, blockIdx.x, __shfl_sync(all_lanes, up_to_me, 31));
        if (me % 32 == 0) before = found;
    }
    __syncthreads();
    unsigned so_far = before + up_to_me - sum;
    for (int k = 0; k < run_len; k++) values[me * run_len + k] = so_far += values[me * run_len + k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < run_len; k++) {
        const int i = k * scanners + me;
        if (start + i < len) out[start + i] = values[i];
    }
}

extern "C" __global__ void __launch_bounds__(tile* stencil_rows)
    stencil(const float* __restrict__ heat, float* __restrict__ next, int width, int height) {
    constexpr int side = tile + 2;
    __shared__ float near[side][side];
    const int left = blockIdx.x * tile, top = blockIdx.y * tile;
#pragma unroll
    for (int first = 0; first < side * side; first += tile * stencil_rows) {
        const int i = first + threadIdx.y * tile + threadIdx.x, x = i % side, y = i / side;
        const int column = min(max(left + x - 1, 0), width - 1), row = min(max(top + y - 1, 0), height - 1);
        if (i < side * side) near[y][x] = heat[row * width + column];
    }
    __syncthreads();
#pragma unroll
    for (int down = 0; down < tile; down += stencil_rows) {
        const int x = threadIdx.x, y = threadIdx.y + down;
        const float around = near[y][x + 1] + near[y + 2][x + 1] + near[y + 1][x] + near[y + 1][x + 2];
        if (left + x < width && top + y < height) next[(top + y) * width + left + x] = 0.5f * near[y + 1][x + 1] + 0.125f * around;
    }
}

extern "C" __global__ void histogram(const unsigned char* __restrict__ bytes, unsigned* __restrict__ counts, int len) {
    __shared__ unsigned own[levels];
    for (int level = threadIdx.x; level < levels; level += blockDim.x) own[level] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) atomicAdd(&own[bytes[i]], 1);
    __syncthreads();
    for (int level = threadIdx.x; level < levels; level += blockDim.x) atomicAdd(&counts[level], own[level]);
}

extern "C" __global__ void particles(const float3* __restrict__ forces, float3* __restrict__ speeds,
                                     float3* __restrict__ places, int len, float dt) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) {
        const float3 force = forces[i], old = speeds[i], from = places[i];
        float3 speed{0.99f * old.x + force.x * dt, 0.99f * old.y + force.y * dt, 0.99f * old.z + force.z * dt};
        float3 place{from.x + speed.x * dt, from.y + speed.y * dt, from.z + speed.z * dt};
        if (place.z < 0) place.z = -place.z, speed.z = -speed.z;
        speeds[i] = speed;
        places[i] = place;
    }
}

struct Curve {
    float gain, table[levels / 8 + 1];
};

extern "C" __global__ void tone_map(const unsigned char* __restrict__ pixels, float* __restrict__ out, int len, Curve curve) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) {
        const int entry = pixels[i] / 8;
        const float part = pixels[i] % 8 / 8.0f;
        out[i] = curve.gain * (curve.table[entry] + part * (curve.table[entry + 1] - curve.table[entry]));
    }
}
