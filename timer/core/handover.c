/* The sanitizer is told of a handover by a release and an acquire of the same key. Each key is an
 * address within the service, and stands for one kind of handover in the table in handover.h. */
#include "timer/core/handover.h"

#include "platform/sanitizer.h"

static const void *key_of_runs(const struct core *core, uint32_t index) {
    return &table_slot(&core->table, index)->word;
}

static const void *key_of_end(const struct core *core, uint32_t index) {
    return &table_slot(&core->table, index)->arg;
}

/* Two lanes in thousands share a key. Sharing can hide a race between those lanes, but cannot
 * invent one. */
static const void *key_of_lane(const struct core *core, uint64_t lane) {
    return &core->table.slots[random_mix(lane) % TABLE_CHUNKS];
}

static const void *key_of_driving(const struct core *core) {
    return &core->driver;
}

/* The executor also releases this key, after it has called the host's `submit`. */
static const void *key_of_waiting(const struct core *core) {
    return &core->executor.pool;
}

/* Calls `sync` with the key that `key_of` gives for the timer, and for each of its ancestors. */
static void lineage_sync(const struct core *core, uint32_t index, void (*sync)(const void *key),
                         const void *(*key_of)(const struct core *core, uint32_t index)) {
    const bool linked = slot_has(table_slot(&core->table, index), SLOT_LINKED);
    for (; index != NO_INDEX;
         index = linked ? table_links(&core->table, index)->parent : NO_INDEX) {
        sync(key_of(core, index));
    }
}

COLD void handover_tell(const struct core *core, enum handover what, uint64_t subject) {
    const uint32_t index = id_index(subject);
    switch (what) {
    case HANDOVER_TIMER_USED:
        sanitizer_release(key_of_runs(core, index));
        lineage_sync(core, index, sanitizer_release, key_of_end);
        sanitizer_release(key_of_waiting(core));
        break;
    case HANDOVER_TIMER_READ:
        sanitizer_acquire(key_of_runs(core, index));
        break;
    case HANDOVER_TIMER_CANCELLED:
        if (index < table_size(&core->table)) {
            sanitizer_acquire(key_of_end(core, index));
        }
        break;
    case HANDOVER_RELEASE_BEGINS:
        sanitizer_acquire(key_of_end(core, index));
        lineage_sync(core, index, sanitizer_acquire, key_of_runs);
        sanitizer_acquire(key_of_driving(core));
        break;
    case HANDOVER_TURN_BEGINS:
        sanitizer_acquire(key_of_driving(core));
        if (subject != 0) {
            sanitizer_acquire(key_of_lane(core, subject));
        }
        break;
    case HANDOVER_TURN_ENDS:
        sanitizer_release(key_of_waiting(core));
        if (subject != 0) {
            sanitizer_release(key_of_lane(core, subject));
        }
        break;
    case HANDOVER_SERVICE_DRIVEN:
        sanitizer_acquire(key_of_driving(core));
        sanitizer_release(key_of_driving(core));
        break;
    case HANDOVER_SERVICE_AWAITED:
        sanitizer_acquire(key_of_waiting(core));
        break;
    }
}
