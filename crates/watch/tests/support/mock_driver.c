// A stand-in for the CUDA driver: an H100 and a T4 that run nothing. It reads a kernel's needs from the text that
// ptx.rs writes, and refuses launches by rough rules. The tests that run on it also run on a real GPU.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned u32;
typedef struct { u32 grid[3], block[3], shared; } Shape;
typedef struct { u32 id, pad, value[16]; } Attribute;
typedef struct { Shape shape; void *stream; Attribute *attributes; u32 count; } Config;
typedef struct { char name[256]; u32 registers, bound, shared, local, opt_in, heap, parameters, sizes[16]; char *ptx; } Function;
typedef struct { Function *function; Shape shape; void *arguments; size_t *extra; } Node;

static Function functions[64];
static int loaded, device, device_below;
static size_t limits[3] = {1024, 1 << 20, 8 << 20}, free_bytes = 79ull << 30;
static float clock_ms;
void *mock_callback;
char mock_enabled[4][1024];
static Node nodes[16];
static size_t node_count, capturing, stacks_released;
static _Thread_local u32 correlation;

#define GIVES(name, type, value, ...) int name(type *out, ##__VA_ARGS__) { *out = (type)(value); return 0; }
#define SUCCEEDS(name) int name() { return 0; }
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static int returned_from(u32 domain, u32 id, void *parameters, Function *f, int result) {
  struct { u32 site; void *name, *parameters, *result, *symbol, *context; u32 uid; void *data; u32 correlation; } data = {
      0, "", parameters, &result, f, 0, device + 1, 0, correlation};
  for (; mock_enabled[domain][id] && data.site < 2; data.site++)
    ((void (*)(void *, u32, u32, void *))mock_callback)(0, domain, id, &data);
  return result;
}
#define returned(...) returned_from(1, __VA_ARGS__)

int cuInit(u32 flags) {
  const char *path = getenv("CUDA_INJECTION64_PATH");
  void *library = path ? dlopen(path, RTLD_NOW) : 0;
  if (library) ((int (*)(void))dlsym(library, "InitializeInjection"))();
  return 0;
}

int cuGetProcAddress(const char *name, void **out) {
  *out = dlsym(RTLD_DEFAULT, name);
  return *out ? 0 : 500;
}

int cuGetErrorName(int result, const char **name) {
  *name = result == 0 ? "CUDA_SUCCESS" : result == 1 ? "CUDA_ERROR_INVALID_VALUE"
        : result == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : result == 400 ? "CUDA_ERROR_INVALID_HANDLE"
        : result == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS" : result == 701 ? "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"
        : result == 720 ? "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"
        : result == 912 ? "CUDA_ERROR_INVALID_CLUSTER_SIZE" : 0;
  return !*name;
}
int cuGetErrorString(int result, const char **text) { return cuGetErrorName(result, text); }

GIVES(cuDriverGetVersion, int, 13000)
GIVES(cuDeviceGetCount, int, 2)
GIVES(cuDeviceGet, int, ordinal, int ordinal)
GIVES(cuCtxGetDevice, int, device)
GIVES(cuDevicePrimaryCtxRetain, size_t, ordinal + 1, int ordinal)
GIVES(cuDeviceTotalMem_v2, size_t, 80ull << 30)
GIVES(cuDeviceGetAttribute, int, id == 16 ? (d ? 40 : 132) : id == 75 ? (d ? 7 : 9) : id == 76 && d ? 5
      : id == 95, int id, int d)
GIVES(cuCtxGetLimit, size_t, limits[id], int id)
GIVES(cuStreamCreateWithPriority, size_t, 16 + device)
GIVES(cuCtxGetCurrent, size_t, device + 1)
GIVES(cuGraphCreate, size_t, 1)
GIVES(cuEventCreate, void *, malloc(sizeof(float)))
GIVES(cuEventElapsedTime, float, *end - *start, float *start, float *end)
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuOccupancyMaxPotentialBlockSize)
int cuCtxSetCurrent(size_t context) { device = context - 1; return 0; }
int cuStreamGetCtx(size_t stream, size_t *context) { *context = stream - 15; return 0; }
int cuCtxPushCurrent_v2(size_t context) { device_below = device; return cuCtxSetCurrent(context); }
int cuCtxPopCurrent_v2() { device = device_below; return 0; }
int cuCtxSetLimit(int id, size_t value) { limits[id] = value; return 0; }
int cuDeviceGetName(char *name, int size, int d) { strcpy(name, d ? "Tesla T4" : "NVIDIA H100 80GB HBM3"); return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) {
  *free = free_bytes + stacks_released;
  return cuDeviceTotalMem_v2(total);
}
int cuMemAlloc_v2(size_t *out, size_t bytes) { free_bytes -= bytes; *out = 256; return 0; }
int cuEventRecord(float *event) { *event = clock_ms; return 0; }

static u32 number(const char *text, const char *after) {
  const char *at = strstr(text, after);
  return at ? atoi(at + strlen(after)) : 0;
}

int cuModuleLoadData(Function **module, const char *ptx) {
  Function *f = *module = &functions[loaded++ % 64];
  *f = (Function){"", number(ptx, ".maxnreg ") ?: 8, number(ptx, ".maxntid ") ?: 1024, number(ptx, "shared_array["),
                  number(ptx, "local_array["), 0, !!strstr(ptx, "malloc")};
  f->ptx = strdup(ptx);
  while ((ptx = strstr(ptx + 1, ".param .align"))) f->sizes[f->parameters++] = number(ptx, "[");
  return 0;
}
int cuModuleLoadDataEx(Function **module, const char *ptx) { return cuModuleLoadData(module, ptx); }
int cuModuleGetFunction(Function **out, Function *f, const char *name) {
  strcpy((*out = f)->name, name);
  return strcmp(name, "absent") ? 0 : 500;
}
GIVES(cuFuncGetModule, Function *, f, Function *f)
// A variable is in the host's memory, and is made anew from its list of 32-bit numbers.
int cuModuleGetGlobal_v2(u32 **words, size_t *bytes, Function *f, const char *name) {
  char *at = strstr(f->ptx, name);
  if (!at) return 500;
  *words = calloc(64, 4);
  for (at = strchr(at, '{'), *bytes = 0; *at != '}'; *bytes += 4) (*words)[*bytes / 4] = strtoul(at + 1, &at, 10);
  return 0;
}
int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes) { return !memcpy(to, from, bytes); }
int cuMemcpyHtoD_v2(void *to, void *from, size_t bytes) { return !memcpy(to, from, bytes); }
SUCCEEDS(cuMemHostRegister_v2) SUCCEEDS(cuMemsetD8_v2)
GIVES(cuMemHostGetDevicePointer_v2, void *, host, void *host)
// The next module gets the same handle, as it may from the real driver.
int cuModuleUnload(Function *module) { loaded -= module == &functions[loaded - 1]; return returned(22, &module, 0, 0); }

static u32 resident_warps(Function *f) { return MIN(64, 16384 / ((f->registers + 7) / 8 * 256) * 4); }
static u32 max_threads(Function *f) { return MIN(f->bound, resident_warps(f) * 32); }
static u32 max_dynamic(Function *f) { return f->opt_in ?: 49152 - f->shared; }
static u32 resident_blocks(Function *f, u32 threads, size_t shared) {
  if (threads > max_threads(f) || shared > max_dynamic(f)) return 0;
  return MIN(MIN(32, resident_warps(f) / ((threads + 31) / 32)), 233472 / (f->shared + shared + 1024));
}

GIVES(cuFuncGetName, char *, f->name, Function *f)
GIVES(cuFuncGetAttribute, u32, id == 0 ? max_threads(f) : id == 1 ? f->shared : id == 3 ? f->local
      : id == 4 ? f->registers : id == 8 ? max_dynamic(f) : id == 9 ? -1 : 0, int id, Function *f)
GIVES(cuOccupancyMaxActiveBlocksPerMultiprocessor, u32, resident_blocks(f, threads, shared), Function *f, u32 threads,
      size_t shared)

int cuFuncSetAttribute(Function *f, int id, u32 value) {
  if (id == 8 && value > 232448 - f->shared) return 1;
  if (id == 8) f->opt_in = value;
  return 0;
}

int cuFuncGetParamInfo(Function *f, size_t index, size_t *offset, size_t *size) {
  if (index >= f->parameters) return 1;
  *offset = 0;
  for (size_t before = 0; before < index; before++) *offset += f->sizes[before];
  *size = f->sizes[index];
  return 0;
}

static int launch(Function *f, Shape s, int cooperative, u32 cluster, size_t *extra) {
  if (!f) return 400;
  size_t threads = (size_t)s.block[0] * s.block[1] * s.block[2];
  if (!threads || !s.grid[0] || threads > f->bound || s.shared > max_dynamic(f)) return 1;
  if (capturing) return nodes[node_count++] = (Node){f, s}, 0;
  if (threads > max_threads(f) || (extra && *(size_t *)extra[3] > 8) || (f->heap && limits[2] > free_bytes)) return 701;
  if (f->local > limits[0] && (f->local - limits[0]) * 2048 * 132 > free_bytes)
    return stacks_released = (limits[0] + 576) * 2048 * 132, 2;
  if (cooperative && s.grid[0] > 132 * resident_blocks(f, threads, s.shared)) return 720;
  if (cluster > 8 || s.grid[0] % cluster) return 912;
  clock_ms += 1 + abs((int)threads - 384) / 1024.0;  // Something for the tuner to find.
  return 0;
}

#define SHAPE u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 shared
#define LAUNCH(name, id, cooperative, extra_list) \
  int name(Function *f, SHAPE, void *stream, void *arguments, size_t *extra) { \
    struct { Function *f; Shape shape; void *stream, *arguments, *extra; } p = { \
        f, {{gx, gy, gz}, {bx, by, bz}, shared}, stream, arguments, extra_list}; \
    return returned(id, &p, f, launch(f, p.shape, cooperative, 1, p.extra)); \
  }
LAUNCH(cuLaunchKernel, 307, 0, extra)
LAUNCH(cuLaunchKernel_ptsz, 442, 0, extra)
LAUNCH(cuLaunchCooperativeKernel, 477, 1, 0)
LAUNCH(cuLaunchCooperativeKernel_ptsz, 478, 1, 0)

#define LAUNCH_EX(name, number) \
  int name(Config *config, Function *f, void *arguments, size_t *extra) { \
    u32 cooperative = 0, cluster = 1; \
    for (Attribute *a = config->attributes; a < config->attributes + config->count; a++) \
      if (a->id <= 4) *(a->id == 2 ? &cooperative : &cluster) = a->value[0]; \
    void *p[] = {config, f, arguments, extra}; \
    return returned(number, p, f, launch(f, config->shape, cooperative, cluster, extra)); \
  }
LAUNCH_EX(cuLaunchKernelEx, 652)
LAUNCH_EX(cuLaunchKernelEx_ptsz, 653)

// There is one graph, 1, whose nodes are checked when it is instantiated. With a conditional node they are in its body, 2.
static size_t conditional, body = 2;
int cuGraphConditionalHandleCreate() { return 0; }
int cuGraphAddNode(void **out, void *graph, void *after, size_t count, size_t **parameters) {
  *out = &conditional, conditional = 1, parameters[4] = &body;
  void *p[] = {out, graph, after, 0, parameters};
  return returned(712, p, 0, 0);
}
int cuStreamBeginCapture_v2() { capturing = 1; return 0; }
int cuStreamEndCapture() { capturing = 0; return 0; }
int cuGraphAddKernelNode(void *out, void *graph, void *after, size_t count, Node *node) { nodes[node_count++] = *node; return 0; }
int cuGraphNodeGetType(Node *node, u32 *type) { *type = node == (Node *)&conditional ? 13 : 0; return 0; }
int cuGraphKernelNodeGetParams(Node *node, Node *out) { *out = *node; return 0; }
SUCCEEDS(cuGraphLaunch)

int cuGraphGetNodes(void *graph, Node **out, size_t *count) {
  if (conditional && graph == (void *)1) return out ? *out = (Node *)&conditional : 0, *count = 1, 0;
  for (size_t i = 0; out && i < *count; i++) out[i] = &nodes[i];
  *count = node_count;
  return 0;
}

int cuGraphInstantiateWithFlags(void *out, void *graph) {
  int result = 0;
  for (Node *node = nodes; !result && node < nodes + node_count; node++) result = launch(node->function, node->shape, 0, 1, 0);
  void *p[] = {out, graph};
  return returned(643, p, 0, result);
}

// cudaLaunchKernel as in CUDA 12: it refuses a large block itself, and renames the driver's refusal of an empty one.
int mock_cudaLaunchKernel(Function *f, SHAPE, void *stream, void *arguments) {
  struct { void *stub; u32 grid[3], block[3]; void *arguments; size_t shared; } p = {0, {gx, gy, gz}, {bx, by, bz}, 0, shared};
  correlation++;
  int result = bx > 1024 ? 9 : cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, arguments, 0);
  return returned_from(2, 211, &p, f, bx ? result : 9);
}
