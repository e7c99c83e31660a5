/* Finding a thread's record, and passing it on when the thread exits. */
#include "timer/local.h"

#include <string.h>

#include "platform/process.h"

THREAD_LOCAL struct known local_known[KNOWN_SERVICES];

static _Atomic uint64_t last_id;

/* No two living threads have the same. */
static const void *this_thread(void) {
    return local_known;
}

bool locals_init(struct locals *locals, struct memory *memory, struct table *table) {
    locals->id = atomic_fetch_add(&last_id, 1) + 1;
    locals->memory = memory;
    locals->table = table;
    locals->shared.is_shared = true;
    atomic_init(&locals->shared.owner, locals);
    atomic_init(&locals->newest, &locals->shared);
    return inbox_init(&locals->shared.inbox, memory);
}

void locals_quiesce(struct locals *locals) {
    for (struct local *local = atomic_load(&locals->newest); local != NULL; local = local->next) {
        for (uint32_t round = 0; atomic_load(&local->busy); round++) {
            park_backoff(round);
        }
    }
    mutex_lock(&locals->shared_lock);
    mutex_unlock(&locals->shared_lock);
}

void locals_destroy(struct locals *locals) {
    for (struct local *next = atomic_load(&locals->newest); next != NULL;) {
        struct local *local = next;
        next = local->next;
        inbox_destroy(&local->inbox, locals->memory);
        if (!local->is_shared) {
            memory_free(locals->memory, local, sizeof *local);
        }
    }
}

static struct local *find_owned(struct locals *locals, const void *owner) {
    struct local *local = atomic_load(&locals->newest);
    while (local != NULL && atomic_load(&local->owner) != owner) {
        local = local->next;
    }
    return local;
}

static struct local *adopt(struct locals *locals) {
    for (struct local *local = NULL; (local = find_owned(locals, NULL)) != NULL;) {
        const void *none = NULL;
        if (atomic_compare_exchange_strong(&local->owner, &none, this_thread())) {
            local->tie = 0;
            return local;
        }
    }
    return NULL;
}

static struct local *create(struct locals *locals) {
    struct local *local = memory_allocate(locals->memory, sizeof *local, CACHE_LINE);
    if (local == NULL) {
        return NULL;
    }
    memset(local, 0, sizeof *local);
    if (!inbox_init(&local->inbox, locals->memory)) {
        memory_free(locals->memory, local, sizeof *local);
        return NULL;
    }
    atomic_init(&local->owner, this_thread());
    local->next = atomic_load(&locals->newest);
    do {
        local->ordinal = local->next->ordinal + 1;
    } while (!atomic_compare_exchange_weak(&locals->newest, &local->next, local));
    return local;
}

/* A record that changes hands starts a new block of ties: the thread may have had later ones. */
COLD struct local *local_find(struct locals *locals) {
    const bool watched = process_watch_thread() == 0;
    struct local *local = find_owned(locals, this_thread());
    if (local == NULL && watched) {
        local = adopt(locals);
        local = local != NULL ? local : create(locals);
    }
    if (local == NULL) {
        mutex_lock(&locals->shared_lock);
        locals->shared.tie = 0;
        return &locals->shared;
    }
    local_known[locals->id % KNOWN_SERVICES] = (struct known){locals->id, local};
    return local;
}

void locals_abandon(struct locals *locals) {
    struct local *local = find_owned(locals, this_thread());
    if (local != NULL) {
        local_known[locals->id % KNOWN_SERVICES].id = 0;
        table_give(locals->table, local->slots, local->slot_count);
        local->slot_count = 0;
        atomic_store(&local->owner, NULL);
    }
}

void local_spill(struct locals *locals, struct local *local) {
    table_give(locals->table, local->slots, LOCAL_SLOT_BATCH);
    local->slot_count -= LOCAL_SLOT_BATCH;
    memmove(local->slots, local->slots + LOCAL_SLOT_BATCH, local->slot_count * sizeof(uint32_t));
}

uint64_t locals_sum(const struct locals *locals, enum counter counter) {
    uint64_t sum = 0;
    for (const struct local *local = atomic_load(&locals->newest); local != NULL;
         local = local->next) {
        sum += atomic_load_explicit(&local->counters[counter], memory_order_acquire);
    }
    return sum;
}
