/* Taking pages and giving them back, on madvise. */
#include "platform/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void memory_populate(void *start, size_t size) {
    madvise(start, size, MADV_HUGEPAGE);
    memset(start, 0, size);
    madvise(start, size, MADV_NOHUGEPAGE); /* Or the kernel would refill what is discarded later. */
}

bool memory_discard(void *start, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = -(uintptr_t)start % page;
    return size >= skipped + page &&
           madvise((char *)start + skipped, (size - skipped) / page * page, MADV_DONTNEED) == 0;
}
