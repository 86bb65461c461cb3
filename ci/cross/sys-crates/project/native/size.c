#include <sys/stat.h>

#if defined(__ANDROID__) && __ANDROID_API__ > 99
#error The API level was lost.
#endif

int NAME(void) { return sizeof(struct stat); }
