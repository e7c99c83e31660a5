/* The floors: for each workload, only what this machine would have to do under any library. */
#include <semaphore.h>
#include <string.h>

#include "bench/harness/crew.h"
#include "bench/harness/firing.h"

/* The least that a timer with a race-free cancel can be. */
struct slot {
    _Atomic uint64_t state;
    int64_t deadline;
    void *arg;
};

static struct slot *slots_create(size_t count) {
    struct slot *slots = allocate_zeroed(count, sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        slots[i].arg = slots; /* Takes the page faults now. */
    }
    return slots;
}

static void slot_advance(struct slot *slot) {
    uint64_t state = atomic_load_explicit(&slot->state, memory_order_relaxed);
    atomic_compare_exchange_strong(&slot->state, &state, state + 1);
}

static void read_clock(struct hand *hand) {
    hand_ready(hand);
    do {
        for (int i = 0; i < BATCH; i++) {
            clock_now();
        }
    } while (hand_next(hand));
}

static void floor_churn(const struct run *run) {
    crew_measure(&(struct crew){.run = run, .work = read_clock});
}

/* The caller keeps a handle for each timer, and must load that before it can find the slot. */
static void touch_at_random(struct hand *hand) {
    struct slot *const *handles = hand->crew->job;
    const int64_t count = (int64_t)hand->crew->run->timers;
    uint64_t random = hand->seed;
    hand_ready(hand);
    do {
        for (int i = 0; i < BATCH; i++) {
            struct slot *slot = handles[random_in(&random, 0, count)];
            __builtin_prefetch(slot, 1);
            slot->deadline = clock_now();
            slot_advance(slot);
        }
    } while (hand_next(hand));
}

static void floor_reset(const struct run *run) {
    struct slot *slots = slots_create(run->timers);
    struct slot **handles = allocate_zeroed(run->timers, sizeof(struct slot *));
    for (size_t i = 0; i < run->timers; i++) {
        handles[i] = &slots[i];
    }
    crew_measure(&(struct crew){.run = run, .work = touch_at_random, .job = handles});
    free(handles);
    free(slots);
}

static void floor_storm(const struct run *run) {
    struct slot *slots = slots_create(run->timers);
    const int64_t began = clock_now();
    for (size_t i = 0; i < run->timers; i++) {
        slot_advance(&slots[i]);
        slot_advance(&slots[i]);
    }
    const int64_t elapsed = clock_now() - began;
    RECORD(run, "unfinished", elapsed);
    free(slots);
}

/* Deadlines known in advance and in order. One thread sleeps until each; with a hand-off, it then
 * wakes another, which notes the time. */
static struct {
    bool hand_off;
    sem_t due;
    struct probe *probes;
    size_t count;
} stream;

static void *stream_sleep(void *unused) {
    for (size_t i = 0; i < stream.count; i++) {
        if (clock_now() < stream.probes[i].deadline) {
            sleep_until(stream.probes[i].deadline);
        }
        if (stream.hand_off) {
            sem_post(&stream.due);
        } else {
            stream.probes[i].started = clock_now();
        }
    }
    return unused;
}

static void *stream_receive(void *unused) {
    for (size_t i = 0; stream.hand_off && i < stream.count; i++) {
        must(sem_wait(&stream.due) == 0, "sem_wait");
        stream.probes[i].started = clock_now();
    }
    return unused;
}

static int by_deadline(const void *left, const void *right) {
    const struct probe *a = left;
    const struct probe *b = right;
    return (a->deadline > b->deadline) - (a->deadline < b->deadline);
}

static void floor_lateness(const struct run *run) {
    const int64_t rounds = probing_time(run) / MS;
    stream.count = (size_t)rounds * PROBES_PER_MS;
    stream.probes = allocate_zeroed(stream.count, sizeof *stream.probes);
    uint64_t random = 0;
    for (size_t i = 0; i < stream.count; i++) {
        const int64_t armed = (int64_t)(i / PROBES_PER_MS) * MS;
        stream.probes[i].deadline = armed + random_in(&random, PROBE_DELAY_MIN, PROBE_DELAY_MAX);
    }
    qsort(stream.probes, stream.count, sizeof *stream.probes, by_deadline);
    const int64_t began = clock_now();
    for (size_t i = 0; i < stream.count; i++) {
        stream.probes[i].deadline += began;
    }

    pthread_t sleeper;
    pthread_t receiver;
    must(pthread_create(&sleeper, NULL, stream_sleep, NULL) == 0, "pthread_create");
    must(pthread_create(&receiver, NULL, stream_receive, NULL) == 0, "pthread_create");
    for (int64_t round = 0; round < rounds; round++) {
        sleep_until(began + round * MS); /* Wakes as often as an arming thread would. */
    }
    pthread_join(sleeper, NULL);
    pthread_join(receiver, NULL);
    probes_record(run, "probes", stream.probes, stream.count, began);
    free(stream.probes);
}

static void lateness_beside(struct crew *crew) {
    crew_start(crew);
    floor_lateness(crew->run);
    crew_stop(crew);
}

static void floor_busy_churn(const struct run *run) {
    lateness_beside(&(struct crew){.run = run, .work = read_clock});
}

static void touch_each(struct hand *hand) {
    struct slot *slots = slots_create(hand->crew->run->timers);
    hand_ready(hand);
    sleep_for(PROBE_DELAY_MAX);
    for (size_t i = 0; i < hand->crew->run->timers; i++) {
        slot_advance(&slots[i]);
    }
    free(slots);
}

static void floor_busy_compact(const struct run *run) {
    lateness_beside(&(struct crew){.run = run, .work = touch_each});
}

const struct step steps[] = {
    {"churn", floor_churn},
    {"reset", floor_reset},
    {"storm-instant", floor_storm},
    {"storm-spread", floor_storm},
    {"lateness", floor_lateness},
    {"busy-churn", floor_busy_churn},
    {"busy-cascade", floor_lateness}, /* A cascade is all the library's own work. */
    {"busy-compact", floor_busy_compact},
    {NULL, NULL},
};

void steps_prepare(const char *variant) {
    stream.hand_off = strcmp(variant, "hand-off") == 0;
    must(stream.hand_off || strcmp(variant, "default") == 0, "finding that variant");
    must(sem_init(&stream.due, 0, 0) == 0, "sem_init");
}
