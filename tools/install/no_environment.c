/* Hides MALLOC_CONF from the library's private jemalloc. The variable is meant for the host's
 * allocator, and could make this one print, abort, or overwrite the host's heap profiles. */
#include <stdlib.h>

/* Local to the library once that is sealed: the host keeps the C library's. */
char *secure_getenv(const char *name) {
    (void)name;
    return NULL;
}
