// A program for the mock driver with memory. Each argument is a step: `scale=64` launches 64 threads of that kernel.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned u32;
int cuInit(u32), cuMemAlloc_v2(void *, size_t), cuModuleLoadData(void **, char *), cuStreamBeginCapture_v2(void);
int cuModuleGetFunction(void **, void *, char *), cuModuleGetGlobal_v2(float **, size_t *, void *, char *);
int cuLaunchKernel(void *, u32, u32, u32, u32, u32, u32, u32, void *, void **, void **);

int main(int count, char **words) {
  struct { float *out, **rows; } given;
  float *in, *gain, pageable[64];
  size_t bytes = sizeof given, is_packed = 0, gain_bytes;
  void *module, *function;
  cuInit(0);
  cuMemAlloc_v2(&given.out, 1024), cuMemAlloc_v2(&given.rows, 16), cuMemAlloc_v2(&in, 1024);
  float *out = given.out;
  for (int i = 0; i < 256; i++) in[i] = 1000.5 + i;
  while (*++words) {
    char *threads = strchr(*words, '='), text[4096] = "";
    if (!strcmp(*words, "packed")) is_packed = 1;
    if (!strcmp(*words, "pageable")) given.out = pageable;
    if (!strcmp(*words, "record")) cuStreamBeginCapture_v2();
    if (!strcmp(*words, "abort")) abort();
    if (!threads) continue;
    *threads++ = 0;
    fread(text, 1, sizeof text - 1, fopen(*words, "r"));
    cuModuleLoadData(&module, text), cuModuleGetFunction(&function, module, *words);
    cuModuleGetGlobal_v2(&gain, &gain_bytes, module, "gain");
    *gain = 0.03125, given.rows[0] = in, given.rows[1] = gain;
    void *list[] = {&given.out, &given.rows}, *extra[] = {(void *)1, &given, (void *)2, &bytes, 0};
    int result = cuLaunchKernel(function, 1, 1, 1, atoi(threads), 1, 1, 0, 0, is_packed ? 0 : list, is_packed ? extra : 0);
    printf("%d %g\n", result, out[1]), fflush(stdout);
  }
}
