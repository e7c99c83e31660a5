/* Each atomic keeps its last few stores in their modification order, and memory holds
 * the last. A store hides the earlier ones from a thread once an access that wrote or read it is
 * visible to that thread. A load may return any store that is not hidden, and a store may take its
 * place after any such one. A read-modify-write always follows the last.
 *
 * A load never returns a store that has yet to run. litmus.c shows what follows from these rules.
 */
#include "tests/schedule/machine/atomics.h"

#include <inttypes.h>
#include <string.h>

#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/random.h"
#include "tests/schedule/machine/total_order.h"

enum { BUCKETS = 1 << 12, LOCATIONS_MOST = BUCKETS / 2, STORES_KEPT = 8, SPURIOUS_ODDS = 8 };

struct store {
    struct knowledge released; /* For whoever acquires it. */
    /* The moment of each thread's first access to it, counted back from INT16_MAX, or 0. */
    struct moments accessed;
    uint64_t value;
    uint32_t releasers; /* A bit for each thread that heads a release sequence which includes it. */
    uint32_t era;
    int16_t thread, moment; /* Of its writer; the moment is 0 for a plain write. */
    bool is_seq_cst, modifies;
};

struct location {
    const void *address;
    size_t size;
    uint32_t count;         /* Of its stores, of which the last few are in the ring. */
    struct moments ordered; /* What its next sequentially consistent store must follow. */
    struct store stores[STORES_KEPT];
};

static struct location locations[LOCATIONS_MOST];

static struct memory_state {
    uint16_t buckets[BUCKETS]; /* 1 + the index of a location, or 0. */
    uint16_t location_count;
    uint32_t era;        /* Stores of earlier eras are visible to every thread. */
    uint32_t fresh_odds; /* A load that could be stale is not, once in so many. */

    int16_t common_moment;   /* Of ALL_THREADS. */
    struct knowledge fenced; /* What was visible at the sequentially consistent fences. */
    struct {
        struct knowledge released;   /* At its last release fence. */
        struct knowledge acquirable; /* By its next acquire fence. */
    } threads[THREADS_MOST];
} state;

void atomics_reset(void) {
    state = (struct memory_state){.era = 1, .common_moment = 1};
    total_order_settle();
    state.fresh_odds = by_chance(2) ? 2 : by_chance(4) ? 1 : 8;
}

void atomics_settle(void) {
    state.era++;
    total_order_settle();
}

static bool acquires(memory_order order) {
    return order != memory_order_relaxed && order != memory_order_release;
}

static bool releases(memory_order order) {
    return order >= memory_order_release;
}

static uint64_t value_at(const void *address, size_t size) {
    uint64_t value = 0;
    switch (size) { /* A constant size saves a call. */
    case sizeof(uint64_t):
        memcpy(&value, address, sizeof(uint64_t));
        break;
    case sizeof(uint32_t):
        memcpy(&value, address, sizeof(uint32_t));
        break;
    default:
        memcpy(&value, address, size);
    }
    return value;
}

/* ---- Locations ---- */

/* The last store has the age 0. */
static struct store *store_aged(struct location *location, uint32_t age) {
    return &location->stores[(location->count - 1 - age) % STORES_KEPT];
}

/* A plain write since the last access begins the location's history anew. */
static struct location *location_of(const struct atomic_access *access) {
    size_t i = (uintptr_t)access->address * GOLDEN_RATIO >> 32 & (BUCKETS - 1);
    while (state.buckets[i] != 0 && locations[state.buckets[i] - 1].address != access->address) {
        i = (i + 1) % BUCKETS;
    }
    if (state.buckets[i] == 0) {
        REQUIRE(state.location_count < LOCATIONS_MOST, "too many atomics");
        locations[state.location_count].address = access->address;
        locations[state.location_count].size = 0;
        state.buckets[i] = ++state.location_count;
    }
    struct location *location = &locations[state.buckets[i] - 1];
    const uint64_t value = value_at(access->address, access->size);
    if (location->size != access->size || store_aged(location, 0)->value != value) {
        location->size = access->size;
        location->count = 1;
        location->ordered = (struct moments){0};
        location->stores[0] = (struct store){.value = value};
    }
    return location;
}

static void access_begin(const struct atomic_access *access) {
    step(access->place);
    races_check(access->address, access->size, ACCESS_ATOMIC, access->place);
}

/* ---- What a thread can miss ---- */

static bool store_is_visible(const struct store *store, memory_order order) {
    if (store->era != state.era || store->accessed.of[this_thread] != 0) {
        return true;
    }
    struct moments visible = known_by[this_thread].visible;
    if (order == memory_order_seq_cst) {
        moments_merge(&visible, &state.fenced.visible);
    }
    for (int i = 0; i < CLOCKS; i++) {
        visible.of[i] = (int16_t)(INT16_MAX - 1 - visible.of[i]);
    }
    return moments_exceed(&store->accessed, &visible);
}

/* Draws the age of a store that is not hidden. The threads share each thread-local's address, so
 * there it is 0. One place in the ring is left for a store to move into. */
static uint32_t age_draw(struct location *location, memory_order order) {
    uint32_t age = 0;
    while (age + 1 < location->count && age + 2 < STORES_KEPT &&
           !store_is_visible(store_aged(location, age), order)) {
        age++;
    }
    if (age == 0 || is_thread_local(location->address) || by_chance(state.fresh_odds)) {
        return 0;
    }
    while (age > 1 && by_chance(3)) {
        age--;
    }
    return age;
}

static void store_note_access(struct store *store) {
    if (store->accessed.of[this_thread] == 0) {
        store->accessed.of[this_thread] = (int16_t)(INT16_MAX - moment_now());
    }
}

/* ---- Reading ---- */

/* A sequentially consistent load that returns a store must go before the next such store that
 * follows that one, in the total order or by happens-before. */
static bool total_order_allows(struct location *location, uint32_t age) {
    const struct store *source = store_aged(location, age);
    while (age-- > 0) {
        const struct store *later = store_aged(location, age);
        if (later->is_seq_cst &&
            (source->is_seq_cst || source->moment <= later->released.happened.of[source->thread])) {
            return total_order_overtake(later->thread, later->moment, &source->released.ordered);
        }
    }
    return true;
}

static struct store *source_draw(struct location *location, memory_order order) {
    uint32_t age = age_draw(location, order);
    while (order == memory_order_seq_cst && !total_order_allows(location, age)) {
        age--;
    }
    return store_aged(location, age);
}

static uint64_t source_read(struct location *location, struct store *source, memory_order order,
                            uintptr_t place) {
    if (source != store_aged(location, 0)) {
        TRACE("loads the stale %#" PRIx64 " for %#" PRIx64 " in @%" PRIxPTR, source->value,
              store_aged(location, 0)->value, place);
    }
    store_note_access(source);
    knowledge_merge(acquires(order) ? &known_by[this_thread]
                                    : &state.threads[this_thread].acquirable,
                    &source->released);
    if (order == memory_order_seq_cst) {
        moments_merge(&location->ordered, &known_by[this_thread].ordered);
    }
    return source->value;
}

uint64_t atomics_load(const struct atomic_access *access) {
    access_begin(access);
    struct location *location = location_of(access);
    return source_read(location, source_draw(location, access->order), access->order,
                       access->place);
}

/* ---- Writing ---- */

/* How many stores a new one goes before. It cannot part a read-modify-write from its source, and
 * sequentially consistent stores keep the order in which they ran. */
static uint32_t place_draw(struct location *location, memory_order order) {
    const uint32_t most = age_draw(location, order);
    uint32_t age = 0;
    for (uint32_t passed = 0; passed < most; passed++) {
        const struct store *store = store_aged(location, passed);
        if (store->is_seq_cst && order == memory_order_seq_cst) {
            break;
        }
        age = store->modifies ? age : passed + 1;
    }
    return age;
}

static struct store *store_insert(struct location *location, uint32_t age) {
    location->count++;
    for (uint32_t moved = 0; moved < age; moved++) {
        *store_aged(location, moved) = *store_aged(location, moved + 1);
    }
    return store_aged(location, age);
}

/* A release sequence goes on through any read-modify-write, and through its head's own stores. */
static void location_write(struct location *location, const struct atomic_access *access,
                           uint64_t value, bool modifies) {
    const uint32_t own = 1U << this_thread;
    const uint32_t age = modifies ? 0 : place_draw(location, access->order);
    struct store *store = store_insert(location, age);
    const struct store *previous = store_aged(location, age + 1);
    *store = (struct store){.released = state.threads[this_thread].released,
                            .value = value,
                            .releasers = previous->releasers & (modifies ? UINT32_MAX : own),
                            .era = state.era,
                            .thread = (int16_t)this_thread,
                            .moment = moment_now(),
                            .is_seq_cst = access->order == memory_order_seq_cst,
                            .modifies = modifies};
    store_note_access(store);
    if (modifies || store->releasers != 0) {
        knowledge_merge(&store->released, &previous->released);
    }
    if (store->is_seq_cst) {
        struct moments *ordered = &known_by[this_thread].ordered;
        moments_merge(ordered, &location->ordered);
        ordered->of[this_thread] = store->moment;
        location->ordered = *ordered;
        store->accessed.of[ALL_THREADS] = (int16_t)(INT16_MAX - state.common_moment);
    }
    if (releases(access->order)) {
        store->releasers |= own;
        knowledge_release(&store->released);
    }
    if (age == 0) {
        memcpy(access->address, &value, access->size);
    } else {
        TRACE("stores %#" PRIx64 " before %#" PRIx64 " in @%" PRIxPTR, value,
              store_aged(location, 0)->value, access->place);
    }
}

void atomics_store(const struct atomic_access *access, uint64_t value) {
    access_begin(access);
    location_write(location_of(access), access, value, false);
}

uint64_t atomics_read_latest(const struct atomic_access *access) {
    access_begin(access);
    return value_at(access->address, access->size);
}

static void location_modify(struct location *location, const struct atomic_access *access,
                            uint64_t value) {
    source_read(location, store_aged(location, 0), access->order, access->place);
    location_write(location, access, value, true);
}

void atomics_modify(const struct atomic_access *access, uint64_t value) {
    const uint64_t mask = UINT64_MAX >> (sizeof value - access->size) * 8;
    location_modify(location_of(access), access, value & mask);
}

/* One that fails is only a load, and so may fail on a stale value. */
bool atomics_compare_exchange(const struct atomic_access *access, void *expected, uint64_t value,
                              memory_order failure_order, bool is_weak) {
    access_begin(access);
    struct location *location = location_of(access);
    const uint64_t wanted = value_at(expected, access->size);
    struct store *store = source_draw(location, failure_order);
    store = store->value == wanted ? store_aged(location, 0) : store;
    if (store->value == wanted && !(is_weak && by_chance(SPURIOUS_ODDS))) {
        location_modify(location, access, value);
        return true;
    }
    const uint64_t found = source_read(location, store, failure_order, access->place);
    memcpy(expected, &found, access->size);
    return false;
}

/* A sequentially consistent one keeps the place in the total order at which it runs. */
void atomics_fence(memory_order order, uintptr_t place) {
    step(place);
    if (acquires(order)) {
        knowledge_acquire(&state.threads[this_thread].acquirable);
    }
    if (order == memory_order_seq_cst) {
        state.fenced.visible.of[ALL_THREADS] = state.common_moment++;
        knowledge_see(&state.fenced);
        knowledge_show(&state.fenced);
    }
    if (releases(order)) {
        knowledge_release(&state.threads[this_thread].released);
    }
}
