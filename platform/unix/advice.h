/* Calls madvise, which takes only whole pages, on a range that need not start or end on a page. */
#ifndef PLATFORM_UNIX_ADVICE_H
#define PLATFORM_UNIX_ADVICE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Returns false if the range holds no whole page, or if the system refuses the advice. */
static inline bool advise_whole_pages(void *start, size_t size, int advice) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = -(uintptr_t)start % page;
    return size >= skipped + page &&
           madvise((char *)start + skipped, (size - skipped) / page * page, advice) == 0;
}

#endif
