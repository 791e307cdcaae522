// A stand-in for CUPTI. The mock driver makes the callbacks.
#include <stdlib.h>
#include <string.h>

extern void *mock_callback;
extern char mock_enabled[4][1024];

int cuptiSubscribe(void **subscriber, void *callback, void *data) {
  const char *result = getenv("MOCK_CUPTI_RESULT");
  if (result) return atoi(result);
  *subscriber = mock_callback = callback;
  return 0;
}

// With MOCK_CUPTI_HOLDER another client has subscribed, which MOCK_CUPTI_SHARES lets others do too.
int cuptiSubscribe_v2(void **subscriber, void *callback, void *data, char **parameters) {
  if (getenv("MOCK_CUPTI_HOLDER")) strcpy(parameters[2], getenv("MOCK_CUPTI_HOLDER"));
  if (!getenv("MOCK_CUPTI_SHARES") || !*(char *)&parameters[4]) return 39;
  *subscriber = mock_callback = callback;
  return 0;
}

int cuptiEnableCallback(int enable, void *subscriber, int domain, int id) {
  mock_enabled[domain][id] = enable;
  return 0;
}

int cuptiGetResultString(int result, const char **name) {
  *name = result == 15 ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
  return 0;
}
