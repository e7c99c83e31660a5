/* C11's atomics, on the simulated threads. Each access is a step. `place` is its address in the
 * code, and values are little-endian. */
#ifndef TESTS_SCHEDULE_MACHINE_ATOMICS_H
#define TESTS_SCHEDULE_MACHINE_ATOMICS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct atomic_access {
    void *address;
    size_t size;
    memory_order order;
    uintptr_t place;
};

/* Forgets every store, and draws how often this run's loads are stale. */
void atomics_reset(void);

/* No later load misses a store that has been made. For when time passes. */
void atomics_settle(void);

uint64_t atomics_load(const struct atomic_access *access);
void atomics_store(const struct atomic_access *access, uint64_t value);

/* The two halves of a read-modify-write, with no step between them. */
uint64_t atomics_read_latest(const struct atomic_access *access);
void atomics_modify(const struct atomic_access *access, uint64_t value);

bool atomics_compare_exchange(const struct atomic_access *access, void *expected, uint64_t value,
                              memory_order failure_order, bool is_weak);

void atomics_fence(memory_order order, uintptr_t place);

#endif
