/* Parking: blocking a thread until a word changes, as a futex does. Any thread may call. */
#ifndef PLATFORM_PARK_H
#define PLATFORM_PARK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Blocks while *word is `expected`, until a wake or the monotonic instant `limit`. Returns false if
 * the limit has passed. It may also return true for no reason, so the caller must check the word
 * again. It orders no memory access, and is no cancellation point. */
bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit);

/* Wake one, or all, of the threads that are parked on `word`. Only the address is used, so the word
 * may have been freed. */
void park_wake_one(_Atomic uint32_t *word);
void park_wake_all(_Atomic uint32_t *word);

/* One round of waiting for a step that another thread takes in a few instructions, unless it is
 * preempted. `round` counts from 0: early rounds spin, later ones yield, then sleep, so that even
 * a thread of lower priority gets to run. */
void park_backoff(uint32_t round);

/* Offers the processor to another thread. */
void park_yield(void);

#endif
