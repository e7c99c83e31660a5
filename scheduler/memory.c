/* Weighs the window against the cap. */
#include "scheduler/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "scheduler/support.h"

enum {
    BASE_BYTES = 24 * BYTES_PER_MB, /* The program, its libraries and their buffers. */
    TRIM_BYTES = 64 * BYTES_PER_MB,
    MAX_PAGE_BYTES = 16 * BYTES_PER_MB,
    MIN_PAGES = 8, /* Under the cap. */
};

static int64_t usable_bytes(const struct memory *memory) {
    return memory->cap_mb * BYTES_PER_MB - BASE_BYTES;
}

int64_t memory_page_bytes(const struct memory *memory) {
    return smaller(MAX_PAGE_BYTES, usable_bytes(memory) / MIN_PAGES);
}

/* The rest is for a page of changes, which is read before anything can make room for it. */
static int64_t window_limit(const struct memory *memory) {
    return usable_bytes(memory) - 2 * memory_page_bytes(memory);
}

/* Of the whole process, or 0 if the system does not tell. */
static int64_t resident_bytes(void) {
    enum { MAX_LINE = 256 };
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char line[MAX_LINE];
    const char *pages = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return pages ? strtoll(pages, NULL, DECIMAL) * sysconf(_SC_PAGESIZE) : 0;
}

/* Deleted tasks leave holes in the heap, which larger ones cannot use, so the window's own size is
 * not all that counts. A window of a few pages may always grow, or nothing would fire. */
static int64_t heap_room(const struct memory *memory) {
    const int64_t cap = memory->cap_mb * BYTES_PER_MB;
    if (window_bytes(memory->window) <= 2 * memory_page_bytes(memory))
        return cap;
    const int64_t left = cap - memory_page_bytes(memory) - resident_bytes();
    return left > 0 ? left : 0;
}

int64_t memory_room(const struct memory *memory) {
    return smaller(window_limit(memory) - window_bytes(memory->window), heap_room(memory));
}

void memory_trim(struct memory *memory) {
    const int64_t bytes = window_bytes(memory->window), page = memory_page_bytes(memory);
    const bool has_fallen = bytes < memory->peak_bytes - page &&
                            (bytes < memory->peak_bytes - TRIM_BYTES || heap_room(memory) < page);
    if (has_fallen)
        malloc_trim(0);
    if (has_fallen || bytes > memory->peak_bytes)
        memory->peak_bytes = bytes;
}
