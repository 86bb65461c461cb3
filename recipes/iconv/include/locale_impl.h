/* musl switches to a UTF-8 locale while it converts. Android's multibyte functions always use
   UTF-8, so here the switch acts on a temporary. */
#include <locale.h>

#define CURRENT_LOCALE ((locale_t){0})
#define UTF8_LOCALE ((locale_t)0)
