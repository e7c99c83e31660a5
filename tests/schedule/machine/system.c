/* platform/, simulated. The sleeper is the real one. */
#include "tests/schedule/machine/system.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "platform/cycles.h"
#include "platform/descriptor.h"
#include "platform/memory.h"
#include "platform/park.h"
#include "platform/process.h"
#include "platform/thread.h"
#include "tests/schedule/machine/races.h"

enum { DESCRIPTORS = 2, SPURIOUS_ODDS = 32, CLOSING_ODDS = 16 };

/* Stands for DESCRIPTOR_WAIT_MOST, within the lateness allowed. */
#define CLOSED_WAIT TIME_MS

struct guard {
    void (*cleanup)(void *context);
    void *context;
    struct guard *outer;
};

uint32_t refusal_odds;

static struct state {
    const struct process_hooks *hooks;
    bool watched[THREADS_MOST];
    bool is_sleeper[THREADS_MOST];
    struct guard *guards[THREADS_MOST];
    int descriptors_opened;
    bool open[DESCRIPTORS], closed_by_host[DESCRIPTORS];
    int64_t readable_at[DESCRIPTORS];
    struct knowledge set[DESCRIPTORS]; /* Whoever a descriptor wakes sees what its setters did. */
    struct knowledge returned;
} state;

void system_reset(void) {
    state = (struct state){0};
    refusal_odds = 0;
}

void system_check_leaks(void) {
    REQUIRE(heap_blocks_in_use() == 0, "%zu blocks leaked", heap_blocks_in_use());
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
        REQUIRE(!state.open[descriptor], "a descriptor leaked");
    }
}

bool system_refuses(void) {
    const bool refused = refusal_odds != 0 && by_chance(refusal_odds);
    if (refused) {
        TRACE("is refused a resource");
    }
    return refused;
}

/* ---- Time and parking ---- */

void system_note_return(void) {
    knowledge_show(&state.returned);
}

void system_see_returned(void) {
    knowledge_see(&state.returned);
}

/* The clock creeps, so that a thread that spins on it gets to its end. */
int64_t clock_monotonic(void *unused) {
    (void)unused;
    step(CALLER);
    now += by_chance(2);
    system_see_returned();
    return now;
}

int64_t clock_boottime(void *unused) {
    return clock_monotonic(unused);
}

int64_t clock_wall(void *unused) {
    return clock_monotonic(unused);
}

int64_t clock_wall_second(void) {
    return now / TIME_S;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                    struct timespec *left) {
    (void)clock;
    (void)left;
    REQUIRE(flags == TIMER_ABSTIME, "a relative sleep is not simulated");
    step(CALLER);
    if (by_chance(SPURIOUS_ODDS)) {
        return EINTR;
    }
    sleep_until(until->tv_sec * TIME_S + until->tv_nsec);
    return 0;
}

bool cycles_are_steady(void) {
    return false;
}

bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    step(CALLER);
    races_check(word, sizeof *word, ACCESS_ATOMIC, CALLER);
    return *word != expected || by_chance(SPURIOUS_ODDS) || block((const void *)word, limit);
}

void park_wake_one(_Atomic uint32_t *word) {
    step(CALLER);
    wake_one((const void *)word);
}

void park_wake_all(_Atomic uint32_t *word) {
    step(CALLER);
    wake_all((const void *)word);
}

void park_backoff(uint32_t round) {
    (void)round;
    step_aside(CALLER);
}

void park_yield(void) {
    step_aside(CALLER);
}

/* ---- Descriptors ---- */

/* Only sleeper_prepare_thread calls this. */
int prctl(int option, ...) { /* NOLINT(readability-inconsistent-declaration-parameter-name) */
    (void)option;
    state.is_sleeper[this_thread] = true;
    return 0;
}

int descriptor_open(struct descriptor *descriptor, enum clock_kind clock) {
    if (system_refuses()) {
        return -EMFILE;
    }
    REQUIRE(state.descriptors_opened < DESCRIPTORS, "too many descriptors");
    *descriptor = (struct descriptor){.number = state.descriptors_opened++, .clock = clock};
    state.open[descriptor->number] = true;
    state.readable_at[descriptor->number] = TIME_NEVER;
    return 0;
}

/* False if the host has closed it, which it may do to a tick thread's. */
static bool descriptor_use(int number, uintptr_t place) {
    step(place);
    REQUIRE(state.open[number], "use of a closed descriptor");
    state.closed_by_host[number] |= state.is_sleeper[this_thread] && by_chance(CLOSING_ODDS);
    return !state.closed_by_host[number];
}

void descriptor_close(const struct descriptor *descriptor) {
    descriptor_use(descriptor->number, CALLER);
    state.open[descriptor->number] = false;
}

int descriptor_number(const struct descriptor *descriptor) {
    return descriptor_use(descriptor->number, CALLER) ? descriptor->number : -EBADF;
}

bool descriptor_set(const struct descriptor *descriptor, int64_t deadline) {
    if (!descriptor_use(descriptor->number, CALLER)) {
        return false;
    }
    state.readable_at[descriptor->number] = deadline;
    knowledge_show(&state.set[descriptor->number]);
    system_wake_descriptor(descriptor->number);
    return true;
}

/* An open one has no time limit here, since that would hide a lost wake-up. */
void descriptor_wait(const struct descriptor *descriptor) {
    if (descriptor_use(descriptor->number, CALLER)) {
        system_await_descriptor(descriptor->number, &(const bool){by_chance(SPURIOUS_ODDS)});
    } else {
        sleep_until(now + CLOSED_WAIT);
    }
}

void system_await_descriptor(int descriptor, const bool *done) {
    while (!*done && now < state.readable_at[descriptor]) {
        block(&state.readable_at[descriptor], state.readable_at[descriptor]);
    }
    knowledge_see(&state.set[descriptor]);
}

void system_wake_descriptor(int descriptor) {
    wake_all(&state.readable_at[descriptor]);
}

/* ---- Memory ---- */

static void *allocate(void *unused, size_t size, size_t alignment) {
    (void)unused;
    step(CALLER);
    return system_refuses() ? NULL : heap_allocate(size, alignment);
}

static void deallocate(void *unused, void *block, size_t size) {
    (void)unused;
    step(CALLER);
    heap_free(block, size);
}

const struct allocator default_allocator = {.allocate = allocate, .deallocate = deallocate};

void memory_populate(void *start, size_t size) {
    memset(start, 0, size);
}

bool memory_discard(void *start, size_t size) {
    step(CALLER);
    const bool taken = by_chance(2);
    if (taken) {
        memset(start, 0, size);
    }
    return taken;
}

/* ---- The process and its threads ---- */

int process_install(const struct process_hooks *hooks) {
    state.hooks = hooks;
    return 0;
}

int process_watch_thread(void) {
    if (system_refuses()) {
        return -ENOMEM;
    }
    state.watched[this_thread] = true;
    return 0;
}

int process_cpu_count(void) {
    return 2;
}

uint64_t process_entropy(void) {
    return 1;
}

int thread_start(struct thread *thread) {
    if (system_refuses()) {
        return -EAGAIN;
    }
    thread->handle = (uintptr_t)spawn(thread->name, thread->body, thread->context);
    thread->phase = 1;
    step(CALLER);
    return 0;
}

bool thread_is_outranked_by(const struct thread *sibling) {
    (void)sibling;
    return by_chance(2);
}

void thread_join(struct thread *thread) {
    if (thread->phase != 0) {
        step(CALLER);
        join((int)thread->handle);
    }
}

void thread_guard(void (*body)(void *context), void (*cleanup)(void *context), void *context) {
    struct guard guard = {cleanup, context, state.guards[this_thread]};
    state.guards[this_thread] = &guard;
    body(context);
    state.guards[this_thread] = guard.outer;
}

void system_end_thread(void) {
    if (state.watched[this_thread]) {
        state.watched[this_thread] = false;
        state.hooks->thread_exit(NULL);
    }
}

_Noreturn void system_exit_thread(void) {
    for (const struct guard *guard = NULL; (guard = state.guards[this_thread]) != NULL;) {
        state.guards[this_thread] = guard->outer;
        guard->cleanup(guard->context);
    }
    system_end_thread();
    restart();
}
