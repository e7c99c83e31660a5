/* Idle threads wait for work on an event count. A thread reads the count, looks for work, and if it
 * finds none waits for the count to change. Any thread may call these functions. */
#ifndef EXECUTOR_IDLERS_H
#define EXECUTOR_IDLERS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "platform/compiler.h"

/* A zeroed struct is ready for use. The accesses that park and wake a thread are sequentially
 * consistent, but `expecting` is only a hint. */
struct idlers {
    alignas(CACHE_LINE) _Atomic uint32_t events;
    _Atomic uint32_t parked; /* The number of threads that are parked, or are about to park. */
    /* This word is 1 while a wake-up is on its way, so no other is needed. */
    _Atomic uint32_t notified;
    _Atomic bool expecting; /* One idle thread should spin instead of parking. */
    _Atomic bool spinning;  /* One thread is spinning, so no thread need be woken. */
};

static inline uint32_t idlers_events(const struct idlers *idlers) {
    return atomic_load(&idlers->events);
}

/* Blocks until the count of events is no longer `seen`. The caller must then look for work, and
 * signal if it leaves work behind. `woken_at` belongs to the calling thread, and keeps the count at
 * which that thread last woke. */
void idlers_wait(struct idlers *idlers, uint32_t seen, uint32_t *woken_at);

/* Counts an event, and makes sure that an idle thread, if there is one, looks for work. Returns the
 * count of events before this one. */
uint32_t idlers_signal(struct idlers *idlers);

/* Returns whether a thread is idle, and so will look for work after the signal that the caller has
 * just given. The loads are relaxed, because the caller added the work under the run queue's lock,
 * and a thread that still seems idle has yet to take that lock. */
static inline bool idlers_exist(const struct idlers *idlers) {
    return atomic_load_explicit(&idlers->parked, memory_order_relaxed) > 0 ||
           atomic_load_explicit(&idlers->spinning, memory_order_relaxed);
}

/* Tells the idle threads whether a signal is about to come, so that one of them can stay awake for
 * the signal. */
void idlers_expect(struct idlers *idlers, bool expecting);

#endif
