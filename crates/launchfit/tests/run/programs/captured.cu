// Launches to capture: `captured CASE` launches the kernel of that name. A kernel traps unless it reads what the host
// has set, so a replay that runs to its end has had the program's data. -DBIAS=1 makes every result wrong.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#ifndef BIAS
#define BIAS 0
#endif
constexpr int N = 4096, BLOCK = 256, GRID = N / BLOCK;

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }
__host__ __device__ float value(int i) { return 1 + i % 97; }

__device__ void put(float* out, float read, float expected) {
  if (read != expected) __trap();
  out[item()] += sqrtf(read) * 1.1f + 0.3f + BIAS;
}

struct View { int offset; const float* data; const char* label; };
struct __attribute__((packed)) Packed { char tag; const float* data; };
struct Node { Node* next; const float* data; };
struct Shape { __device__ virtual float area() = 0; };
struct Square : Shape { __device__ float area() { return 4; } };
struct Circle : Shape { __device__ float area() { return 3; } };

__constant__ float weights[4] = {9, 9, 9, 9};
__device__ const float* source;
__device__ float scratch[N];
__device__ float* cursor;
static __device__ int launches;
__managed__ int shared_with_host;
namespace { __constant__ int hidden; }

__global__ void plain(float* out, const float* in) { put(out, in[item()], value(item())); }
__global__ void structs(float* out, View view, Packed packed) {
  put(out, view.data[item()] + view.offset + packed.data[item()], 2 * value(item()) + 5);
}
__global__ void tables(float* out, const float** rows, const Node* list) {
  put(out, rows[item()][0] + list->next->next->data[item()], 2 * value(item()));
}
__global__ void variables(float* out, float* alias) {
  alias[item()] += 1;
  __threadfence();
  float seen = ((volatile float*)scratch)[item()];
  put(out, weights[item() % 4] + source[item()] + hidden + shared_with_host + seen, item() % 4 + 2 * value(item()) + 13);
  if (item() == 0 && launches++ != 3) __trap();
  if (item() == 1) cursor = scratch + 7;
}
template <class F> __global__ void lambda(F body) { body(item()); }
__global__ void atomics(float* out, const float* in) { atomicAdd(out + item() % 4, 1 / in[item()] + BIAS); }
__global__ void queue(int* out, int* length) { out[atomicAdd(length, 1)] = item(); }
__global__ void nothing(float* out) { if (out[item()] == 1) out[0] = 2; }
__global__ void slow_fill(float* in) {
  for (long long start = clock64(); clock64() - start < 200000000;) {}
  in[item()] = value(item());
}
__global__ void refused(float* out, const float* in, volatile float* unused) {
  put(out, in[item()], value(item()));
  if (!unused) return;
  float held[100];
#pragma unroll
  for (int i = 0; i < 100; i++) held[i] = unused[i];
#pragma unroll
  for (int i = 0; i < 100; i++) unused[i] = held[99 - i];
}
__global__ void opted_in(float* out, const float* in) {
  extern __shared__ float tile[];
  tile[24000 + threadIdx.x] = in[item()];
  __syncthreads();
  put(out, ((volatile float*)tile)[24000 + threadIdx.x], value(item()));
}
__global__ void together(float* out, const float* in) {
  cooperative_groups::this_grid().sync();
  put(out, in[item()], value(item()));
}
__global__ void clustered(float* out, const float* in) {
#if __CUDA_ARCH__ >= 900
  put(out, in[item()] + cooperative_groups::this_cluster().num_blocks(), value(item()) + 2);
#endif
}
__global__ void textured(float* out, cudaTextureObject_t in) { put(out, tex1Dfetch<float>(in, item()), value(item())); }
__global__ void make(Shape** shape, float** array, int kind) {
  *shape = kind ? (Shape*)new Square : new Circle;
  *array = new float[N];
  for (int i = 0; i < N; i++) (*array)[i] = value(i);
}
__global__ void virtuals(float* out, Shape** shape) { put(out, (*shape)->area(), 4); }
__global__ void from_heap(float* out, float** array) { put(out, (*array)[item()], value(item())); }

#define MUST(call) do { if (int result = (call)) { printf("%s: %d\n", #call, result); exit(1); } } while (0)
#define DRIVER(name) ([] { void* found; MUST(cudaGetDriverEntryPointByVersion(#name, &found, 12000, 0)); return (decltype(&name))found; }())

template <class T> T* on_device(const std::vector<T>& values) {
  T* array;
  MUST(cudaMalloc(&array, values.size() * sizeof(T)));
  MUST(cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return array;
}

// An array that lies across two pieces of memory.
float* mapped_by_hand() {
  const size_t piece = 2 << 20;
  CUdeviceptr start;
  CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  MUST(DRIVER(cuMemAddressReserve)(&start, 8 * piece, 0, 0, 0));
  for (size_t offset : {size_t(0), piece}) {
    CUmemGenericAllocationHandle handle;
    MUST(DRIVER(cuMemCreate)(&handle, piece, &kind, 0));
    MUST(DRIVER(cuMemMap)(start + offset, piece, 0, handle, 0));
  }
  MUST(DRIVER(cuMemSetAccess)(start, 2 * piece, &access, 1));
  return (float*)(start + piece) - N / 2;
}

int main(int, char** words) {
  const std::string name = words[1];
  std::vector<float> values(N), results(N);
  for (int i = 0; i < N; i++) values[i] = value(i);
  float *out = on_device(results), *in = on_device(values), *other = nullptr;
  cudaStream_t stream;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  MUST(cudaDeviceSynchronize());

  if (name == "plain") other = on_device(values);
  if (name == "gigabyte") MUST(cudaMalloc(&other, 1 << 30) ?: cudaMemset(other, 0x3c, 1 << 30));
  if (name == "managed") MUST(cudaMallocManaged(&other, 4 * N));
  if (name == "pinned") MUST(cudaMallocHost(&other, 4 * N));
  if (name == "registered") MUST(cudaHostRegister(other = new float[N], 4 * N, cudaHostRegisterMapped));
  if (name == "pooled") MUST(cudaMallocAsync(&other, 4 * N, 0));
  if (name == "mapped") other = mapped_by_hand();
  if (other) {
    MUST(cudaMemcpy(other, values.data(), 4 * N, cudaMemcpyDefault));
    plain<<<GRID, BLOCK>>>(out, other);
  } else if (name == "structs") {
    structs<<<GRID, BLOCK>>>(out, {5, in, name.c_str()}, {'p', on_device(values)});
  } else if (name == "tables") {
    std::vector<const float*> rows(N);
    for (int i = 0; i < N; i++) rows[i] = i % 64 ? in + i : on_device<float>({value(i)});
    Node* list = nullptr;
    for (int i = 0; i < 3; i++) list = on_device<Node>({{list, on_device(values)}});
    tables<<<GRID, BLOCK>>>(out, on_device(rows), list);
  } else if (name == "variables") {
    const float set[] = {0, 1, 2, 3};
    const int three = 3, five = 5;
    MUST(cudaMemcpyToSymbol(weights, set, sizeof set) ?: cudaMemcpyToSymbol(source, &in, sizeof in));
    MUST(cudaMemcpyToSymbol(launches, &three, 4) ?: cudaMemcpyToSymbol(hidden, &five, 4));
    MUST(cudaMemcpyToSymbol(scratch, values.data(), 4 * N) ?: cudaGetSymbolAddress((void**)&other, scratch));
    MUST(cudaDeviceSynchronize());
    shared_with_host = 7;
    variables<<<GRID, BLOCK>>>(out, other);
  } else if (name == "lambda") {
    const float shift = 2;
    lambda<<<GRID, BLOCK>>>([=] __device__(int i) { put(out, in[i] + shift, value(i) + 2); });
  } else if (name == "queued") {
    other = on_device(results);
    MUST(cudaDeviceSynchronize());
    slow_fill<<<GRID, BLOCK, 0, stream>>>(other);
    plain<<<GRID, BLOCK, 0, stream>>>(out, other);
  } else if (name == "refused") {
    plain<<<GRID, BLOCK>>>(out, in);
    refused<<<N / 1024, 1024>>>(out, in, nullptr);
  } else if (name == "opted_in") {
    MUST(cudaFuncSetAttribute(opted_in, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    opted_in<<<GRID, BLOCK, 100000>>>(out, in);
  } else if (name == "together") {
    void* arguments[] = {&out, &in};
    MUST(cudaLaunchCooperativeKernel((void*)together, GRID, BLOCK, arguments));
  } else if (name == "clustered") {
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {GRID, BLOCK, 0, 0, &cluster, 1};
    MUST(cudaLaunchKernelEx(&config, clustered, out, (const float*)in));
  } else if (name == "textured") {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {in, cudaCreateChannelDesc<float>(), 4 * N};
    cudaTextureDesc reading = {};
    cudaTextureObject_t texture;
    MUST(cudaCreateTextureObject(&texture, &resource, &reading, nullptr));
    textured<<<GRID, BLOCK>>>(out, texture);
  } else if (name == "make" || name == "virtuals" || name == "from_heap") {
    Shape** shape = on_device<Shape*>({nullptr});
    float** array = on_device<float*>({nullptr});
    make<<<1, 1>>>(shape, array, 1);
    if (name == "virtuals") virtuals<<<GRID, BLOCK>>>(out, shape);
    if (name == "from_heap") from_heap<<<GRID, BLOCK>>>(out, array);
  } else if (name == "graph") {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    plain<<<GRID, BLOCK, 0, stream>>>(out, in);
    MUST(cudaStreamEndCapture(stream, &graph) ?: cudaGraphInstantiate(&ready, graph) ?: cudaGraphLaunch(ready, stream));
  }
  if (name == "atomics") atomics<<<GRID, BLOCK>>>(out, in);
  if (name == "queue") queue<<<GRID, BLOCK>>>((int*)out, on_device<int>({0}));
  if (name == "nothing") nothing<<<GRID, BLOCK>>>(out);
  if (name == "pageable") plain<<<GRID, BLOCK>>>(out, values.data());
  if (name == "pageable_in_struct") structs<<<GRID, BLOCK>>>(out, {5, values.data()}, {'p', in});

  printf("last error %d, ", cudaGetLastError());
  printf("then %d, ", cudaDeviceSynchronize());
  cudaMemcpy(results.data(), out, 4 * N, cudaMemcpyDeviceToHost);
  double sum = 0;
  for (float result : results) sum += result;
  printf("sum %.0f\n", sum);
}
