// Follows mock_driver.c, and gives it memory, a variable, and one kernel that runs: `scale` of tests/run/data/scale.cu.
// A module's text can say "bias 2", to add that many millionths to each result, or "faults".
#include <sys/mman.h>

#define VARIABLE "gain"
static struct { char *start; size_t bytes; } allocations[64];
static int allocated, sticky;
static float *gains[64];

static void *pages(size_t wish, size_t bytes) {
  return mmap((void *)wish, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// Its addresses are far from the libraries', as a replay's must be free.
int cuMemAlloc_v2(char **out, size_t bytes) {
  static size_t next = 0x300000000000;
  *out = allocations[allocated].start = pages(getenv("MOCK_CUBIN") ? next : 0, bytes);
  allocations[allocated++].bytes = bytes;
  next += (bytes + 8191) / 4096 * 4096;
  return 0;
}

int cuMemGetAddressRange_v2(char **start, size_t *bytes, char *address) {
  for (int i = 0; i < allocated; i++)
    if (*start = allocations[i].start, *bytes = allocations[i].bytes, (size_t)(address - *start) < *bytes) return 0;
  return 500;
}

int cuPointerGetAttributes(u32 count, u32 *names, u32 **values, char *address) {
  char *start;
  size_t bytes;
  *values[0] = cuMemGetAddressRange_v2(&start, &bytes, address) ? 0 : 2;
  return 0;
}

// CUPTI reports the file MOCK_CUBIN as what the text was compiled to.
int cuModuleLoadData(Function **module, const char *ptx) {
  static char cubin[1 << 20];
  if (*ptx == 0x7f) return 200;
  hidden_cuModuleLoadData(module, ptx);
  gains[*module - functions] = pages(0, 4096);
  FILE *file = fopen(getenv("MOCK_CUBIN") ?: "", "r");
  if (!file || !mock_enabled[3][6]) return 0;
  struct { u32 id; size_t bytes; char *cubin; } loaded = {1, fread(cubin, 1, sizeof cubin, file), cubin};
  ((void (*)(void *, u32, u32, void *))mock_callback)(0, 3, 6, (void *[]){0, 0, &loaded});
  return fclose(file);
}

int cuModuleGetGlobal_v2(float **address, size_t *bytes, Function *f, const char *name) {
  *address = gains[f - functions], *bytes = 4;
  return strcmp(name, VARIABLE) ? 500 : 0;
}

static int run(Function *f, u32 threads, float ***arguments) {
  if (strcmp(f->name, "scale")) return 0;
  if (strstr(f->ptx, "faults")) return sticky = 700, 0;
  float *out = *arguments[0], **rows = (float **)*arguments[1];
  for (u32 i = 0; i < threads; i++) out[i] += *gains[f - functions] * rows[0][i] * *rows[1] + number(f->ptx, "bias ") * 1e-6f;
  return 0;
}

int cuLaunchKernel(Function *f, SHAPE, void *stream, void *arguments, size_t *extra) {
  correlation++;
  void *unpacked[] = {extra ? (void *)extra[1] : 0, extra ? (char *)extra[1] + 8 : 0};
  int result = hidden_cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
  return result || capturing ? result : run(f, gx * bx, extra ? unpacked : arguments);
}

int cuLaunchKernelEx(Config *c, Function *f, void *arguments, size_t *extra) {
  return hidden_cuLaunchKernelEx(c, f, arguments, extra) ?: run(f, c->shape.grid[0] * c->shape.block[0], arguments);
}

int cuCtxSynchronize() { return sticky; }
int cuStreamSynchronize() { return sticky; }
int cuEventQuery() { return sticky; }
int cuStreamIsCapturing(void *stream, u32 *status) { return *status = capturing, 0; }
int cuMemcpyAsync(void *to, void *from, size_t bytes) { return !memcpy(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t bytes) { return !memcpy(to, from, bytes); }
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes) { return !memcpy(to, from, bytes); }
GIVES(cuMemAddressReserve, void *, pages(wish, bytes), size_t bytes, size_t alignment, size_t wish)
SUCCEEDS(cuMemCreate) SUCCEEDS(cuMemMap) SUCCEEDS(cuMemSetAccess)
