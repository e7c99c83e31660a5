/* Creates and destroys threads' records, and sums their counters. */
#include "timer/thread/local.h"

#include <string.h>

#include "platform/process.h"

THREAD_LOCAL struct directory local_records;
THREAD_LOCAL struct listing local_latest;

static struct local *local_at(const struct ring *link) {
    return CONTAINER_OF(link, struct local, link);
}

void locals_init(struct locals *locals, struct memory *memory) {
    locals->memory = memory;
    locals->shared.is_shared = true;
    ring_init(&locals->all);
    ring_append(&locals->all, &locals->shared.link);
}

void locals_quiesce(struct locals *locals) {
    mutex_lock(&locals->lock);
    for (const struct ring *link = locals->all.next; link != &locals->all; link = link->next) {
        for (uint32_t round = 0; atomic_load(&local_at(link)->busy); round++) {
            park_backoff(round);
        }
    }
    mutex_unlock(&locals->lock);
    mutex_lock(&locals->shared_lock);
    mutex_unlock(&locals->shared_lock);
}

void locals_destroy(struct locals *locals) {
    ring_remove(&locals->shared.link);
    while (!ring_is_empty(&locals->all)) {
        local_destroy(locals, local_at(locals->all.next));
    }
}

/* A thread that falls back on the shared record makes it start a new block of sequence numbers,
 * because the thread may already have used numbers above the shared record's. */
COLD struct local *local_create(struct locals *locals) {
    struct listing *listing =
        process_watch_thread() == 0 ? directory_provide(local_directory(), locals->number) : NULL;
    struct local *local =
        listing != NULL ? memory_allocate(locals->memory, sizeof *local, CACHE_LINE) : NULL;
    if (local == NULL) {
        mutex_lock(&locals->shared_lock);
        locals->shared.sequence = 0;
        return &locals->shared;
    }
    memset(local, 0, offsetof(struct local, inbox.entries));
    mutex_lock(&locals->lock);
    local->ordinal = ++locals->last_ordinal;
    ring_append(&locals->all, &local->link);
    mutex_unlock(&locals->lock);
    *listing = (struct listing){locals->id, local};
    return local;
}

void local_destroy(struct locals *locals, struct local *local) {
    mutex_lock(&locals->lock);
    for (uint32_t counter = 0; counter < COUNTERS; counter++) {
        locals->departed[counter] += local_counter(local, counter);
    }
    ring_remove(&local->link);
    mutex_unlock(&locals->lock);
    memory_return(locals->memory, local, sizeof *local);
}

void locals_sum(const struct locals *locals, uint64_t *sums, uint32_t count) {
    struct mutex *lock = (struct mutex *)&locals->lock;
    mutex_lock(lock);
    for (uint32_t counter = 0; counter < count; counter++) {
        sums[counter] = locals->departed[counter];
        for (const struct ring *link = locals->all.next; link != &locals->all; link = link->next) {
            sums[counter] +=
                atomic_load_explicit(&local_at(link)->counters[counter], memory_order_acquire);
        }
    }
    mutex_unlock(lock);
}
