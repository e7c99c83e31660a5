/* The simulated heap, whose use is judged by C11's happens-before. */
#ifndef TESTS_SCHEDULE_MACHINE_RACES_H
#define TESTS_SCHEDULE_MACHINE_RACES_H

#include <stddef.h>

#include "tests/schedule/machine/knowledge.h"

enum access { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC };

/* Forgets every block. */
void races_reset(void);

/* Fails on a data race, or outside a live block. Ignores what is not in the heap. */
void races_check(const volatile void *address, size_t size, enum access access, uintptr_t place);

/* A block is full of rubbish, and its address is not used again. */
void *heap_allocate(size_t size, size_t alignment);

/* A block that lasts as long as the run, and is no leak. */
void *heap_allocate_lasting(size_t size, size_t alignment);

/* Fails unless every access to the block happened before. */
void heap_free(void *memory, size_t size);

bool heap_contains(const volatile void *address);
size_t heap_blocks_in_use(void);

#endif
