/* Blocking a thread until a word changes. Any thread may call. */
#ifndef PLATFORM_PARK_H
#define PLATFORM_PARK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Blocks while *word is `expected`, up to the monotonic instant `limit`, and returns false once
 * that has passed. May return for no reason. Orders no memory access. */
bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit);

/* These use only the address, so the word may have been freed. */
void park_wake_one(_Atomic uint32_t *word);
void park_wake_all(_Atomic uint32_t *word);

/* One round of waiting for a step that another thread takes in a few instructions, unless it is
 * preempted. `round` counts from 0: early rounds spin, later ones yield, then sleep, so that even
 * a thread of lower priority gets to run. */
void park_backoff(uint32_t round);

/* Offers the processor to another thread. */
void park_yield(void);

#endif
