// A driver-API program that does what its arguments say, in order, and prints the result of each launch.
// `block=672 plain` launches 672 threads with cuLaunchKernel. It declares what it calls, so it needs no toolkit.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned u32;
typedef struct { u32 grid[3], block[3], shared; } Shape;
typedef struct { u32 id, pad, value[16]; } __attribute__((aligned(8))) Attribute;
typedef struct { Shape shape; void *stream; Attribute *attributes; u32 count; } Config;
typedef struct { void *function; Shape shape; void **arguments, **extra; } Node;
typedef int Launch(void *, u32, u32, u32, u32, u32, u32, u32, void *, void **, void **);
typedef int LaunchEx(Config *, void *, void **, void **);

Launch cuLaunchKernel, cuLaunchKernel_ptsz, cuLaunchCooperativeKernel, cuLaunchCooperativeKernel_ptsz;
Launch mock_cudaLaunchKernel __attribute__((weak));
LaunchEx cuLaunchKernelEx, cuLaunchKernelEx_ptsz;
int cuInit(u32), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuCtxSynchronize(void);
int cuCtxSetLimit(int, size_t), cuMemGetInfo_v2(size_t *, size_t *), cuMemAlloc_v2(void **, size_t);
int cuModuleLoadData(void **, void *), cuModuleGetFunction(void **, void *, char *), cuModuleUnload(void *);
int cuFuncSetAttribute(void *, int, int), cuStreamCreateWithPriority(void **, u32, int);
int cuStreamBeginCapture_v2(void *, int), cuStreamEndCapture(void *, void **), cuGraphCreate(void **, u32);
int cuGraphAddKernelNode(void **, void *, void *, size_t, Node *);
int cuGraphInstantiateWithFlags(void **, void *, unsigned long long), cuGraphLaunch(void *, void *);
int cuGraphConditionalHandleCreate(size_t *, void *, void *, u32, u32), cuGraphAddNode(void **, void *, void *, size_t, void *);

#define MUST(call) do { int result = call; if (result) { printf("%s: %d\n", #call, result); exit(99); } } while (0)

static void *context, *module, *function, *stream, *graph, *body;
static size_t shared_mode;
static size_t grid = 1, block = 32, shared, cluster, cooperative, buffer, pointer, repeat = 1, threads = 1;

static int launch(const char *how) {
  size_t values[32] = {pointer};
  void *list[] = {values}, *packed[] = {(void *)1, values, (void *)2, &buffer, 0}, *node;
  void **arguments = buffer ? 0 : list, **extra = buffer ? packed : 0;
  Shape shape = {{grid, 1, 1}, {block, 1, 1}, shared};
  Attribute attributes[] = {{2, 0, {cooperative}}, {4, 0, {cluster, 1, 1}}};
  if (shared_mode) attributes[0] = (Attribute){18, 0, {shared_mode}};
  Config config = {shape, stream, attributes, cluster ? 2 : 1};
  if (!strcmp(how, "extended")) return cuLaunchKernelEx(&config, function, arguments, extra);
  if (!strcmp(how, "extended_ptsz")) return cuLaunchKernelEx_ptsz(&config, function, arguments, extra);
  if (!strcmp(how, "node")) return cuGraphAddKernelNode(&node, body ?: graph, 0, 0, &(Node){function, shape, arguments, extra});
  if (!strcmp(how, "graph")) return cuGraphInstantiateWithFlags(&node, graph, 0) ?: -cuGraphLaunch(node, stream);
  Launch *call = !strcmp(how, "plain") ? cuLaunchKernel : !strcmp(how, "plain_ptsz") ? cuLaunchKernel_ptsz
               : !strcmp(how, "together") ? cuLaunchCooperativeKernel
               : !strcmp(how, "together_ptsz") ? cuLaunchCooperativeKernel_ptsz : mock_cudaLaunchKernel;
  return call(function, grid, 1, 1, block, 1, 1, shared, stream, arguments, extra);
}

static void *work(void *how) {
  long last = 0;
  MUST(cuCtxSetCurrent(context));
  for (size_t done = 0; done < repeat; done++) last = launch(how);
  return (void *)last;
}

static void launch_and_print(char *how) {
  pthread_t others[64];
  for (size_t i = 1; i < threads; i++) pthread_create(&others[i], 0, work, how);
  long result = (long)work(how);
  for (size_t i = 1; i < threads; i++) pthread_join(others[i], 0);
  printf("%ld\n", result);
}

static void load(const char *path, char *name) {
  static char ptx[1 << 20];
  FILE *file = fopen(path, "r");
  ptx[fread(ptx, 1, sizeof ptx - 1, file)] = 0;
  fclose(file);
  MUST(cuModuleLoadData(&module, ptx));
  MUST(cuModuleGetFunction(&function, module, name));
}

static void use_device(int ordinal) {
  MUST(cuDevicePrimaryCtxRetain(&context, ordinal));
  MUST(cuCtxSetCurrent(context));
  MUST(cuStreamCreateWithPriority(&stream, 0, 0));
  MUST(cuGraphCreate(&graph, 0));
}

// Later nodes go into the body of an `if`.
static void add_conditional(void) {
  struct { u32 kind, reserved[3]; size_t handle; u32 condition, count; void **bodies, *context; char rest[208]; } p = {13};
  void *node;
  MUST(cuGraphConditionalHandleCreate(&p.handle, graph, context, 1, 1));
  p.count = 1, p.context = context;
  MUST(cuGraphAddNode(&node, graph, 0, 0, &p));
  body = p.bodies[0];
}

static void tick(int number) {}

// As a sampling profiler does.
static void interrupt_often(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, 0);
  ualarm(100000, 100000);
}

static void leave_free(size_t bytes) {
  size_t free, total;
  void *taken;
  MUST(cuMemGetInfo_v2(&free, &total));
  if (free > bytes) MUST(cuMemAlloc_v2(&taken, free - bytes));
}

static void echo(int number) { dprintf(1, number == SIGUSR1 ? "first\n" : "second\n"); }

static void echo_signals(void) {
  struct sigaction action = {.sa_handler = echo, .sa_flags = SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, 0);
  sigaction(SIGUSR2, &action, 0);
  puts("ready");
  getchar();
}

int main(int count, char **words) {
  char *name = "_Z4blurPf";
  setvbuf(stdout, 0, _IONBF, 0);
  if (cuInit(0)) return 98;
  use_device(0);
  while (*++words) {
    char *value = strchr(*words, '=');
    if (value) *value++ = 0;
    size_t number = value ? strtoull(value, 0, 10) : 0;
#define ON(word) else if (!strcmp(*words, #word))
#define SETTING(word) ON(word) word = number;
    if (0) {}
    SETTING(grid) SETTING(block) SETTING(shared) SETTING(cluster) SETTING(cooperative) SETTING(buffer)
    SETTING(pointer) SETTING(repeat) SETTING(threads) SETTING(shared_mode)
    ON(name) name = value;
    ON(load) load(value, name);
    ON(unload) MUST(cuCtxSynchronize() ?: cuModuleUnload(module));
    ON(device) use_device(number);
    ON(context) MUST(cuDevicePrimaryCtxRetain(&context, number));
    ON(conditional) add_conditional();
    ON(interrupt_often) interrupt_often();
    ON(opt_in) MUST(cuFuncSetAttribute(function, 8, number));
    ON(heap) MUST(cuCtxSetLimit(2, number));
    ON(leave_free) leave_free(number);
    ON(begin_capture) MUST(cuStreamBeginCapture_v2(stream, 0));
    ON(end_capture) MUST(cuStreamEndCapture(stream, &graph));
    ON(say) fprintf(stderr, "%s\n", value);
    ON(wait) getchar();
    ON(errno) printf("errno %d\n", (errno = 42, launch("plain"), errno));
    ON(sync) cuCtxSynchronize();
    ON(echo_signals) echo_signals();
    ON(abort) abort();
    else launch_and_print(*words);
  }
  return cuCtxSynchronize();
}
