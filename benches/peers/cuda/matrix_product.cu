// Both matrix products from cuBLAS: its own choice of algorithm, and the fastest that cuBLASLt offers for the size.
// cuBLAS is column-major, so it computes the transpose of C, from B and then A.
#include <cublasLt.h>
#include <cublas_v2.h>

#include "peer.cuh"

namespace matrix_product {

struct Size {
    uint32_t m, n, k;
};

struct Product {
    const void *a, *b;
    void* c;
    Size size;
    cudaDataType type;
    cublasOperation_t of_b;
    uint32_t a_pitch, b_pitch, c_pitch;
    float scale = 1, zero = 0;

    Product(void** arguments, cudaDataType type)
        : a(argument<void*>(arguments, 0)),
          b(argument<void*>(arguments, 2)),
          c(argument<void*>(arguments, 4)),
          size(argument<Size>(arguments, 6)),
          type(type) {
        if (type == CUDA_R_32F) {
            of_b = CUBLAS_OP_N, a_pitch = size.k, b_pitch = c_pitch = size.n, scale = argument<float>(arguments, 7);
        } else {
            of_b = CUBLAS_OP_T, a_pitch = b_pitch = (size.k + 7) / 8 * 8, c_pitch = (size.n + 7) / 8 * 8;
        }
    }
};

// With f32 factors, this is true FP32 and not TF32.
constexpr cublasComputeType_t sums = CUBLAS_COMPUTE_32F;

int gemm(const Product& p, cudaStream_t stream) {
    static cublasHandle_t handle;
    if (!handle && cublasCreate(&handle)) return cudaErrorInitializationError;
    const auto [m, n, k] = p.size;
    cublasSetStream(handle, stream);
    return cublasGemmEx(handle, p.of_b, CUBLAS_OP_N, n, m, k, &p.scale, p.b, p.type, p.b_pitch, p.a, p.type, p.a_pitch,
                        &p.zero, p.c, p.type, p.c_pitch, sums, CUBLAS_GEMM_DEFAULT);
}

// Made at the first call, which is not timed, for that call's size.
class Tuned {
    static constexpr size_t workspace_bytes = 64 << 20;
    cublasLtHandle_t handle{};
    cublasLtMatmulDesc_t operation{};
    cublasLtMatrixLayout_t a{}, b{}, c{};
    void* workspace{};

    int run(const Product& p, const cublasLtMatmulAlgo_t& algorithm, cudaStream_t stream) const {
        return cublasLtMatmul(handle, operation, &p.scale, p.b, b, p.a, a, &p.zero, p.c, c, p.c, c, &algorithm, workspace,
                              workspace_bytes, stream);
    }

    cublasLtMatmulAlgo_t fastest{};

public:
    Tuned(const Product& p, cudaStream_t stream) {
        const auto [m, n, k] = p.size;
        cublasLtCreate(&handle);
        cublasLtMatmulDescCreate(&operation, sums, CUDA_R_32F);
        cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &p.of_b, sizeof p.of_b);
        const bool is_transposed = p.of_b == CUBLAS_OP_T;
        cublasLtMatrixLayoutCreate(&a, p.type, k, m, p.a_pitch);
        cublasLtMatrixLayoutCreate(&b, p.type, is_transposed ? k : n, is_transposed ? n : k, p.b_pitch);
        cublasLtMatrixLayoutCreate(&c, p.type, n, m, p.c_pitch);
        cudaMalloc(&workspace, workspace_bytes);

        cublasLtMatmulPreference_t preference;
        cublasLtMatmulPreferenceCreate(&preference);
        cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                             sizeof workspace_bytes);
        cublasLtMatmulHeuristicResult_t offers[16];
        int count = 0;
        cublasLtMatmulAlgoGetHeuristic(handle, operation, b, a, c, c, preference, 16, offers, &count);

        // The offers take turns, each round from another one, so that a drifting clock affects them alike. The rounds of
        // the first half second only let that clock settle.
        cudaEvent_t start, end;
        cudaEventCreate(&start);
        cudaEventCreate(&end);
        float total_ms[16]{}, spent_ms = 0;
        for (int round = 0; count > 0 && spent_ms < 2000 && round < 10000; round++) {
            const bool counts = spent_ms > 500;
            for (int turn = round; turn < round + count; turn++) {
                const auto& offer = offers[turn % count].algo;
                if (run(p, offer, stream)) {
                    total_ms[turn % count] = 1e30f;
                    continue;
                }
                float ms = 0;
                cudaEventRecord(start, stream);
                for (int launch = 0; launch < 3; launch++) run(p, offer, stream);
                cudaEventRecord(end, stream);
                cudaEventSynchronize(end);
                cudaEventElapsedTime(&ms, start, end);
                spent_ms += ms;
                if (counts) total_ms[turn % count] += ms;
            }
        }
        fastest = offers[std::min_element(total_ms, total_ms + count) - total_ms].algo;
    }

    int operator()(const Product& p, cudaStream_t stream) const { return run(p, fastest, stream); }
};

template <cudaDataType type>
int tuned(void** arguments, cudaStream_t stream) {
    const Product p(arguments, type);
    static const Tuned best(p, stream);
    return best(p, stream);
}

PEER(product_sgemm) { return gemm({arguments, CUDA_R_32F}, stream); }
PEER(product_lt) { return tuned<CUDA_R_32F>(arguments, stream); }
PEER(tensor_gemm) { return gemm({arguments, CUDA_R_16BF}, stream); }
PEER(tensor_lt) { return tuned<CUDA_R_16BF>(arguments, stream); }

}  // namespace matrix_product
