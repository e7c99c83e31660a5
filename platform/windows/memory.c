/* Memory, from the C runtime's heap. That runtime has no aligned_alloc, but a pair of functions of
 * its own for aligned blocks. */
#include "platform/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>

#include "platform/windows/win32.h"

static void *heap_allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    return _aligned_malloc(size, alignment);
}

static void heap_deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    (void)size;
    _aligned_free(block);
}

const struct allocator default_allocator = {heap_allocate, heap_deallocate, NULL};

/* Huge pages are not used: on Windows they need a privilege, and cannot be given back. */
void memory_populate(void *start, size_t size) {
    memset(start, 0, size);
}

/* After MEM_RESET the system drops a page instead of paging it out, unless it is written first. */
bool memory_discard(void *start, size_t size) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    const uintptr_t within_page = system.dwPageSize - 1;
    const uintptr_t first = ((uintptr_t)start + within_page) & ~within_page;
    const uintptr_t end = ((uintptr_t)start + size) & ~within_page;
    return first < end && VirtualAlloc((void *)first, end - first, MEM_RESET, PAGE_READWRITE);
}
