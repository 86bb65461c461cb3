#pragma once

#include <stddef.h>

/* Under other names, so that none is taken for the one that Android has from API 28. */
#define iconv_open libiconv_open
#define iconv libiconv
#define iconv_close libiconv_close

#ifdef __cplusplus
extern "C" {
#endif

typedef void *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t, char **in, size_t *in_left, char **out, size_t *out_left);
int iconv_close(iconv_t);

#ifdef __cplusplus
}
#endif
