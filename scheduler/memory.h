/* The cap on an instance's memory. For the store thread. */
#ifndef SCHEDULER_MEMORY_H
#define SCHEDULER_MEMORY_H

#include "scheduler/window.h"

struct memory {
    struct window *window;
    int64_t cap_mb;
    int64_t peak_bytes; /* The window's, since the heap was last trimmed. */
};

/* The most text that one page should bring. */
int64_t memory_page_bytes(const struct memory *memory);

/* How much more the window may take. Negative if it must shrink. */
int64_t memory_room(const struct memory *memory);

/* Gives the memory of a spike back to the system, once it is over. This holds up the firing. */
void memory_trim(struct memory *memory);

#endif
