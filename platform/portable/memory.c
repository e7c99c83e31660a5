/* Giving pages back with MADV_FREE, which lets the system take them when it needs memory. POSIX has
 * no such advice, so on a system without MADV_FREE the pages stay. */
#include "platform/memory.h"

#include <string.h>

#include "platform/unix/advice.h"

void memory_populate(void *start, size_t size) {
    memset(start, 0, size);
}

#if defined(MADV_FREE)
bool memory_discard(void *start, size_t size) {
    return advise_whole_pages(start, size, MADV_FREE);
}
#else
bool memory_discard(void *start, size_t size) {
    (void)start;
    (void)size;
    return false;
}
#endif
