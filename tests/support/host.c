/* A host's alarm, thread pool and allocator, for tests. */
#include "tests/support/host.h"

#include <stdlib.h>
#include <string.h>

static tick_ns alarm_now(void *context) {
    const struct host_alarm *alarm = context;
    return alarm->real_time ? os_now() : alarm->now;
}

static void alarm_set(void *context, tick_ns deadline) {
    struct host_alarm *alarm = context;
    CHECK(lock_try(&alarm->in_set));
    alarm->setting = deadline;
    alarm->sets++;
    lock_drop(&alarm->in_set);
}

tick_alarm host_alarm_hooks(struct host_alarm *alarm) {
    alarm->setting = TICK_NEVER;
    return (tick_alarm){.now = alarm_now, .set = alarm_set, .context = alarm};
}

struct host_job {
    struct host_job *next;
    void (*run)(void *job);
    void *job;
};

static void pool_submit(void *context, void (*run)(void *job), void *job) {
    struct host_pool *pool = context;
    struct host_job *node = malloc(sizeof *node);
    CHECK(node);
    *node = (struct host_job){.run = run, .job = job};
    pool->submitted++;
    lock_take(&pool->lock);
    *(pool->first ? &pool->last->next : &pool->first) = node;
    pool->last = node;
    lock_drop(&pool->lock);
}

tick_executor host_pool_hooks(struct host_pool *pool) {
    return (tick_executor){.submit = pool_submit, .context = pool};
}

bool host_pool_run_one(struct host_pool *pool) {
    lock_take(&pool->lock);
    struct host_job *node = pool->first;
    if (node) {
        pool->first = node->next;
    }
    lock_drop(&pool->lock);
    if (!node) {
        return false;
    }
    const struct host_job taken = *node;
    free(node);
    taken.run(taken.job);
    return true;
}

void host_pool_run_all(struct host_pool *pool) {
    while (host_pool_run_one(pool)) {
    }
}

const void *host_pool_next(struct host_pool *pool) {
    lock_take(&pool->lock);
    const void *job = pool->first ? pool->first->job : NULL;
    lock_drop(&pool->lock);
    return job;
}

static void inline_submit(void *context, void (*run)(void *job), void *job) {
    (void)context;
    run(job);
}

tick_executor host_inline_executor(void) {
    return (tick_executor){.submit = inline_submit};
}

/* Stands just before each block that the ledger lends. */
struct receipt {
    void *base;
    size_t size;
};

/* Blocks are filled with this, so that nothing can rely on fresh memory being zero. */
enum { GARBAGE = 0xa5 };

static void *ledger_allocate(void *context, size_t size, size_t alignment) {
    struct ledger *ledger = context;
    /* What aligned_alloc requires on macOS. */
    CHECK(alignment >= sizeof(void *) && (alignment & (alignment - 1)) == 0);
    CHECK(size > 0 && size % alignment == 0);
    const int64_t call = ++ledger->calls;
    const int64_t bytes = atomic_fetch_add(&ledger->bytes, (int64_t)size) + (int64_t)size;
    if ((call >= ledger->refuse_from && call <= ledger->refuse_to) ||
        (ledger->cap != 0 && bytes > ledger->cap)) {
        ledger->bytes -= (int64_t)size;
        ledger->refusals++;
        return NULL;
    }
    const struct receipt receipt = {malloc(sizeof receipt + alignment + size), size};
    CHECK(receipt.base);
    char *memory = (char *)receipt.base + sizeof receipt;
    memory += -(uintptr_t)memory & (alignment - 1);
    memcpy(memory - sizeof receipt, &receipt, sizeof receipt);
    return memset(memory, GARBAGE, size);
}

static void ledger_deallocate(void *context, void *memory, size_t size) {
    struct ledger *ledger = context;
    struct receipt receipt;
    CHECK(memory);
    memcpy(&receipt, (char *)memory - sizeof receipt, sizeof receipt);
    CHECK_EQ(size, receipt.size);
    ledger->bytes -= (int64_t)size;
    free(receipt.base);
}

tick_allocator ledger_hooks(struct ledger *ledger) {
    return (tick_allocator){ledger_allocate, ledger_deallocate, ledger};
}

void ledger_exhaust(struct ledger *ledger, bool exhausted) {
    ledger->refuse_from = 0;
    ledger->refuse_to = exhausted ? INT64_MAX : 0;
}
