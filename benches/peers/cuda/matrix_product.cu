// The matrix product from cuBLAS, in true FP32: its SGEMM, and the fastest algorithm that cuBLASLt offers for the size.
// Both are column-major, so they compute the transpose, B'A'.
#include <cublasLt.h>
#include <cublas_v2.h>

#include "peer.cuh"

namespace matrix_product {

struct Size {
    uint32_t m, n, k;
};

struct Product {
    const float *a, *b;
    float* c;
    Size size;
    float scale, zero = 0;

    explicit Product(void** arguments)
        : a(argument<float*>(arguments, 0)),
          b(argument<float*>(arguments, 2)),
          c(argument<float*>(arguments, 4)),
          size(argument<Size>(arguments, 6)),
          scale(argument<float>(arguments, 7)) {}
};

PEER(product_sgemm) {
    static cublasHandle_t handle;
    if (!handle && cublasCreate(&handle)) return cudaErrorInitializationError;
    const Product p(arguments);
    const auto [m, n, k] = p.size;
    cublasSetStream(handle, stream);
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &p.scale, p.b, n, p.a, k, &p.zero, p.c, n);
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
        cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
        cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, k, m, k);
        cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, n, k, n);
        cublasLtMatrixLayoutCreate(&c, CUDA_R_32F, n, m, n);
        cudaMalloc(&workspace, workspace_bytes);

        cublasLtMatmulPreference_t preference;
        cublasLtMatmulPreferenceCreate(&preference);
        cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                             sizeof workspace_bytes);
        cublasLtMatmulHeuristicResult_t offers[16];
        int count = 0;
        cublasLtMatmulAlgoGetHeuristic(handle, operation, b, a, c, c, preference, 16, offers, &count);

        cudaEvent_t start, end;
        cudaEventCreate(&start);
        cudaEventCreate(&end);
        float least_ms = 1e30f, ms;
        for (int i = 0; i < count; i++) {
            if (run(p, offers[i].algo, stream)) continue;
            cudaEventRecord(start, stream);
            for (int launch = 0; launch < 5; launch++) run(p, offers[i].algo, stream);
            cudaEventRecord(end, stream);
            cudaEventSynchronize(end);
            cudaEventElapsedTime(&ms, start, end);
            if (ms < least_ms) least_ms = ms, fastest = offers[i].algo;
        }
    }

    int operator()(const Product& p, cudaStream_t stream) const { return run(p, fastest, stream); }
};

PEER(product_lt) {
    const Product p(arguments);
    static const Tuned tuned(p, stream);
    return tuned(p, stream);
}

}  // namespace matrix_product
