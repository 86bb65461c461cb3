/* Android has utmpx only from API 34. Its older utmp does the same: it reports no logins. */
#include <utmp.h>

#define utmpx utmp
#define setutxent setutent
#define getutxent getutent
#define endutxent endutent
