/* The registry is a directory of cores under one lock, which no timer operation takes.
 *
 * fork() does not take the lock either. The host's own fork handlers take the host's locks in an
 * order that we cannot know, and a thread that holds our lock may be waiting for one of those, such
 * as the allocator's. */
#include "timer/ops/registry.h"

#include "platform/process.h"
#include "timer/core/maintenance.h"

static struct registry {
    struct mutex lock; /* This lock guards the other fields. */
    struct directory cores;
    uint32_t count;
    uint32_t lowest_free; /* No service number below this one is free. */
    uint64_t last_id;
} registry;

/* Marks every service as inherited, in the child of a fork. The child has no other thread, so no
 * access needs ordering, and any lock in the registry or in those services may be held for ever. */
static void registry_after_fork(void) {
    for (uint32_t number = 0; number < directory_size(&registry.cores); number++) {
        struct listing *listing = directory_at(&registry.cores, number);
        struct core *core = listing->item;
        if (core != NULL) {
            atomic_fetch_or_explicit(&core->state, CORE_INHERITED, memory_order_relaxed);
            executor_mark_inherited(&core->executor);
        }
        *listing = (struct listing){0};
    }
    registry.count = registry.lowest_free = 0;
    atomic_store_explicit(&registry.lock.state, MUTEX_FREE, memory_order_relaxed);
}

/* Closes the calling thread's record: hands back all that the record holds, assists with
 * maintenance for the last time, and frees the record. */
static void record_close(struct core *core, struct local *local) {
    table_give(&core->table, local->slots, local->slot_count, false);
    arena_close(&local->arena, &core->pages);
    maintenance_assist_last(core, local);
    local_destroy(&core->locals, local);
}

static void registry_thread_exit(void *unused) {
    (void)unused;
    local_latest = (struct listing){0};
    for (uint32_t number = 0; number < directory_size(local_directory()); number++) {
        const struct listing own = *directory_at(local_directory(), number);
        *directory_at(local_directory(), number) = (struct listing){0};
        if (own.id == 0) {
            continue;
        }
        mutex_lock(&registry.lock);
        struct core *core = directory_find(&registry.cores, number, own.id);
        if (core != NULL) {
            atomic_fetch_add_explicit(&core->active_calls, 1, memory_order_relaxed);
        }
        mutex_unlock(&registry.lock);
        if (core != NULL) {
            record_close(core, own.item);
            atomic_fetch_sub(&core->active_calls, 1);
        }
    }
    directory_shrink(local_directory());
}

int registry_add(struct core *core) {
    static const struct process_hooks hooks = {.after_fork_in_child = registry_after_fork,
                                               .thread_exit = registry_thread_exit};
    const int error = process_install(&hooks);
    if (error != 0) {
        return error;
    }
    mutex_lock(&registry.lock);
    struct listing *listing = NULL;
    while ((listing = directory_provide(&registry.cores, registry.lowest_free)) != NULL &&
           listing->id != 0) {
        registry.lowest_free++;
    }
    if (listing != NULL) {
        core->locals.id = ++registry.last_id;
        core->locals.number = registry.lowest_free;
        *listing = (struct listing){core->locals.id, core};
        registry.count++;
    }
    mutex_unlock(&registry.lock);
    return listing != NULL ? 0 : -ENOMEM;
}

void registry_remove(struct core *core) {
    const uint32_t number = core->locals.number;
    if (core->locals.id == 0) {
        return;
    }
    mutex_lock(&registry.lock);
    *directory_at(&registry.cores, number) = (struct listing){0};
    registry.lowest_free = number < registry.lowest_free ? number : registry.lowest_free;
    if (--registry.count == 0) {
        directory_shrink(&registry.cores);
    }
    mutex_unlock(&registry.lock);
}
