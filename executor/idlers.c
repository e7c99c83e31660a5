/* Parks and wakes idle threads. A thread that is about to park cannot miss a signal:
 *
 *   signaller                     idle thread
 *   raise `events`                raise `parked`
 *   load `parked`                 load `events`       At least one side sees the other.
 *
 * Only one wake-up is in progress at a time. The thread that gets the wake-up clears `notified`
 * before it looks for work, and signals another thread if it leaves work behind. So a stream of
 * jobs makes few system calls. */
#include "executor/idlers.h"

#include "platform/clock.h"
#include "platform/park.h"
#include "platform/tuning.h"

static void idlers_notify(struct idlers *idlers) {
    if (atomic_load(&idlers->parked) > 0 && !atomic_load(&idlers->spinning) &&
        !atomic_load(&idlers->notified) && !atomic_exchange(&idlers->notified, true)) {
        park_wake_one(&idlers->notified);
    }
}

static void stand_back(uint32_t rounds) {
    for (uint32_t round = 0; round < rounds; round++) {
        cpu_relax();
    }
}

/* The thread first pauses for a moment, and for longer if jobs are arriving. So posts collect in
 * one job, and a chain of posts that a worker makes stays on that worker's processor. While a job
 * is expected the thread then yields rather than pauses, since the signaller may be spinning on the
 * same processor. */
static void idlers_spin(struct idlers *idlers, uint32_t seen) {
    stand_back(IDLE_SPINS);
    if (idlers_events(idlers) != seen &&
        !atomic_load_explicit(&idlers->expecting, memory_order_relaxed)) {
        stand_back(COLLECTING_SPINS);
    }
    while (idlers_events(idlers) == seen &&
           atomic_load_explicit(&idlers->expecting, memory_order_relaxed)) {
        park_yield();
    }
    atomic_store(&idlers->spinning, false);
}

static void idlers_park(struct idlers *idlers, uint32_t seen) {
    atomic_fetch_add(&idlers->parked, 1);
    if (idlers_events(idlers) == seen) {
        park_wait(&idlers->notified, false, TIME_NEVER);
    }
    atomic_fetch_sub(&idlers->parked, 1);
    atomic_store(&idlers->notified, false);
}

/* A thread spins only if more work came while it was awake, or if a job is expected. Otherwise work
 * is sparse, and a spin would add its cost to every job. */
void idlers_wait(struct idlers *idlers, uint32_t seen, uint32_t *woken_at) {
    for (bool spins = seen != *woken_at; idlers_events(idlers) == seen; spins = false) {
        if ((spins || atomic_load_explicit(&idlers->expecting, memory_order_relaxed)) &&
            !atomic_exchange(&idlers->spinning, true)) {
            idlers_spin(idlers, seen);
        } else {
            idlers_park(idlers, seen);
            *woken_at = idlers_events(idlers);
        }
    }
}

uint32_t idlers_signal(struct idlers *idlers) {
    const uint32_t events = atomic_fetch_add(&idlers->events, 1);
    idlers_notify(idlers);
    return events;
}

void idlers_expect(struct idlers *idlers, bool expecting) {
    if (atomic_load_explicit(&idlers->expecting, memory_order_relaxed) != expecting) {
        atomic_store_explicit(&idlers->expecting, expecting, memory_order_relaxed);
        if (expecting) {
            /* If this call wakes no thread, the signal that follows wakes one as usual. */
            idlers_notify(idlers);
        }
    }
}
