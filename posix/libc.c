/* Finds the C library's timer functions. */
#include "posix/libc.h"

#include <dlfcn.h>

/* On x86-64, glibc also has each function in an older version whose timer_t is an int, and before
 * glibc 2.36 that is the one that dlsym finds. */
static void *function_find(const char *name) {
#ifdef __x86_64__
    return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.3");
#else
    return dlsym(RTLD_NEXT, name);
#endif
}

struct libc libc_find(void) {
    return (struct libc){
        .create = function_find("timer_create"),
        .destroy = function_find("timer_delete"),
        .settime = function_find("timer_settime"),
        .gettime = function_find("timer_gettime"),
        .getoverrun = function_find("timer_getoverrun"),
    };
}
