/* Hides MALLOC_CONF and /etc/malloc.conf from the library's private jemalloc. They are meant for
 * the host's allocator, and could make this one print, abort, or overwrite the host's heap
 * profiles. These functions are local to the library once that is sealed: the host keeps the C
 * library's. */
#include <errno.h>
#include <stdlib.h>
#include <sys/types.h>

ssize_t readlink(const char *path, char *target, size_t size);

char *secure_getenv(const char *name) {
    (void)name;
    return NULL;
}

ssize_t readlink(const char *path, char *target, size_t size) {
    (void)path;
    (void)target;
    (void)size;
    errno = ENOENT;
    return -1;
}
