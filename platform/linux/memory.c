/* Asking Linux for huge pages, and giving pages back to it at once. */
#include "platform/memory.h"

#include <string.h>

#include "platform/unix/advice.h"

/* The advice is withdrawn once the pages are there. Otherwise the kernel would put a huge page
 * together again after memory_discard had given part of it back. */
void memory_populate(void *start, size_t size) {
    madvise(start, size, MADV_HUGEPAGE);
    memset(start, 0, size);
    madvise(start, size, MADV_NOHUGEPAGE);
}

bool memory_discard(void *start, size_t size) {
    return advise_whole_pages(start, size, MADV_DONTNEED);
}
