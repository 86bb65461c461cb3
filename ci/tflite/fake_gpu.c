/* A libOpenCL.so that offers any device as a GPU, the only kind that the delegate asks for. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF

int32_t clGetDeviceIDs(void *platform, uint64_t type, uint32_t room, void *devices, uint32_t *count) {
  __typeof__(clGetDeviceIDs) *real = dlsym(RTLD_NEXT, "clGetDeviceIDs");
  return real(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
}
