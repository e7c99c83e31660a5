/* Where idle threads wait for work: an event count. A thread reads the count, looks for work, and
 * if it finds none waits for the count to change. Any thread may call. */
#ifndef EXECUTOR_IDLERS_H
#define EXECUTOR_IDLERS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "platform/compiler.h"

/* Ready when zeroed. Waking is sequentially consistent; `expecting` is only a hint. */
struct idlers {
    alignas(CACHE_LINE) _Atomic uint32_t events;
    _Atomic uint32_t parked;   /* Threads that park, or are about to. */
    _Atomic uint32_t notified; /* 1 while a wake-up is on its way, so that no other is needed. */
    _Atomic bool expecting;    /* One idle thread should spin instead of parking. */
    _Atomic bool spinning;     /* One thread spins, so nobody need be woken. */
};

static inline uint32_t idlers_events(const struct idlers *idlers) {
    return atomic_load(&idlers->events);
}

/* Blocks until the count of events is no longer `seen`. The caller must then look for work, and
 * signal if it leaves some. `woken_at` belongs to the calling thread, and keeps the count at which
 * it last woke. */
void idlers_wait(struct idlers *idlers, uint32_t seen, uint32_t *woken_at);

/* Counts an event, and sees to it that an idle thread, if there is one, looks for work. Returns the
 * count of events before this one. */
uint32_t idlers_signal(struct idlers *idlers);

/* After a signal: whether a thread was idle, and so will look for work. Relaxed: the caller added
 * the work under the run queue's lock, so a thread that still seems idle has yet to take that. */
static inline bool idlers_exist(const struct idlers *idlers) {
    return atomic_load_explicit(&idlers->parked, memory_order_relaxed) > 0 ||
           atomic_load_explicit(&idlers->spinning, memory_order_relaxed);
}

/* Says whether a signal is about to come, so that a thread should be awake for it. */
void idlers_expect(struct idlers *idlers, bool expecting);

#endif
