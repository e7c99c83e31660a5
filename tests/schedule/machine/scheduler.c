/* The ready thread of highest priority runs. Priorities start at random and fall at random steps,
 * so a thread can stand still between any two while the others do a great deal. The clock has a
 * priority too: when its turn comes, it jumps to the next instant that a thread waits for. */
#include "tests/schedule/machine/scheduler.h"

#include <inttypes.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "tests/schedule/machine/atomics.h"
#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/random.h"
#include "tests/schedule/machine/system.h"

enum {
    STACK_SIZE = 128 * 1024,
    LOCALS_MOST = 1024,
    STEPS_MOST = 60000,
    PRIORITIES = 1000,
    NOBODY = -1,
};

struct fiber {
    const char *name;
    void (*body)(void *context);
    void *context;
    enum { READY, BLOCKED, ENDED } state;
    int priority;
    const void *key; /* What it waits for, until `limit`. */
    int64_t limit;
    bool woken;
    uintptr_t place; /* Of its last step. */
    jmp_buf start, resume;
    char locals[LOCALS_MOST];
};

int this_thread;
int64_t now;
bool tracing;

static struct fiber fibers[THREADS_MOST];
static jmp_buf outside;
static const char rest_key;

/* The program's thread-locals, which are swapped with the threads. */
static struct {
    void *block;
    size_t size;
    char fresh[LOCALS_MOST];
} locals;

static struct run {
    uint64_t random, hash;
    int threads;
    uint32_t steps;
    int lowest, clock_priority;
    bool hasty_clock;  /* Time may pass while a thread is ready. */
    uint32_t patience; /* A thread's priority falls once in so many steps, */
    uint64_t salt;     /* and at every other visit to the few places that this picks. */
    void (*on_idle)(int64_t until);
} run;

void trace(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%12" PRId64 " ns  %2d %-12s ", now, this_thread, fibers[this_thread].name);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

bool by_chance(uint32_t times) {
    return random_below(&run.random, times) == 0;
}

bool is_thread_local(const void *address) {
    return (uintptr_t)address - (uintptr_t)locals.block < locals.size;
}

static int lower_priority(void) {
    return by_chance(4) ? run.lowest + (int)random_below(&run.random, PRIORITIES) : --run.lowest;
}

static void unblock(struct fiber *fiber, bool woken) {
    fiber->state = READY;
    fiber->woken = woken;
}

/* Wakes whoever awaits rest. Without one, threads that are still blocked are deadlocked. */
static bool come_to_rest(void) {
    int stuck = NOBODY;
    for (int i = 0; i < run.threads; i++) {
        if (fibers[i].state == BLOCKED && fibers[i].key == &rest_key) {
            unblock(&fibers[i], true);
            return true;
        }
        stuck = fibers[i].state == BLOCKED ? i : stuck;
    }
    for (int i = 0; i <= stuck; i++) {
        if (fibers[i].state == BLOCKED) {
            printf("%d %s is blocked after @%" PRIxPTR "\n", i, fibers[i].name, fibers[i].place);
        }
    }
    REQUIRE(stuck == NOBODY, "deadlock");
    return false;
}

static int choose(void) {
    for (;;) {
        int best = NOBODY;
        int64_t next = INT64_MAX;
        for (int i = 0; i < run.threads; i++) {
            struct fiber *fiber = &fibers[i];
            if (fiber->state == BLOCKED && fiber->limit <= now) {
                unblock(fiber, false);
            }
            if (fiber->state == BLOCKED && fiber->limit < next) {
                next = fiber->limit;
            }
            if (fiber->state == READY &&
                (best == NOBODY || fiber->priority > fibers[best].priority)) {
                best = i;
            }
        }
        if (best == NOBODY) {
            run.on_idle(next);
        } else if (run.hasty_clock && next != INT64_MAX &&
                   run.clock_priority > fibers[best].priority) {
            run.clock_priority = --run.lowest;
        } else {
            return best;
        }
        atomics_settle();
        if (next != INT64_MAX) {
            now = next;
        } else if (!come_to_rest()) {
            return NOBODY;
        }
    }
}

static _Noreturn void enter(int thread) {
    if (thread == NOBODY) {
        _longjmp(outside, 1);
    }
    this_thread = thread;
    memcpy(locals.block, fibers[thread].locals, locals.size);
    _longjmp(fibers[thread].resume, 1);
}

static void reschedule(void) {
    struct fiber *self = &fibers[this_thread];
    const int next = choose();
    if (next != this_thread) {
        TRACE("%s @%" PRIxPTR, self->state == READY ? "is preempted before" : "blocks after",
              self->place);
        memcpy(self->locals, locals.block, locals.size);
        if (_setjmp(self->resume) == 0) {
            enter(next);
        }
    }
}

static void take_step(uintptr_t place, bool falls) {
    struct fiber *self = &fibers[this_thread];
    REQUIRE(++run.steps < STEPS_MOST, "livelock, at @%" PRIxPTR, place);
    self->place = place;
    if (falls) {
        self->priority = lower_priority();
    }
    reschedule();
    run.hash = random_mix(run.hash ^ (place * THREADS_MOST + (uint64_t)this_thread));
}

void step(uintptr_t place) {
    const bool picked = random_mix(place ^ run.salt) % 32 == 0;
    take_step(place, by_chance(picked ? 2 : run.patience));
}

void step_aside(uintptr_t place) {
    take_step(place, by_chance(2));
}

bool block(const void *key, int64_t limit) {
    struct fiber *self = &fibers[this_thread];
    self->state = BLOCKED;
    self->key = key;
    self->limit = limit;
    reschedule();
    return self->woken;
}

static uint32_t waiters_for(const void *key) {
    uint32_t waiters = 0;
    for (int i = 0; i < run.threads; i++) {
        waiters |= (uint32_t)(fibers[i].state == BLOCKED && fibers[i].key == key) << i;
    }
    return waiters;
}

static void wake(uint32_t waiters) {
    for (; waiters != 0; waiters &= waiters - 1) {
        unblock(&fibers[__builtin_ctz(waiters)], true);
    }
}

void wake_one(const void *key) {
    wake(random_member(&run.random, waiters_for(key)));
}

void wake_all(const void *key) {
    wake(waiters_for(key));
}

void sleep_until(int64_t instant) {
    block(NULL, instant);
}

void await_rest(void) {
    block(&rest_key, INT64_MAX);
}

int spawn(const char *name, void (*body)(void *context), void *context) {
    REQUIRE(run.threads < THREADS_MOST, "too many threads");
    struct fiber *fiber = &fibers[run.threads];
    fiber->name = name;
    fiber->body = body;
    fiber->context = context;
    fiber->state = READY;
    fiber->priority = run.lowest + 1 + (int)random_below(&run.random, PRIORITIES);
    memcpy(fiber->resume, fiber->start, sizeof fiber->start);
    memcpy(fiber->locals, locals.fresh, locals.size);
    knowledge_fork(run.threads);
    return run.threads++;
}

void join(int thread) {
    while (fibers[thread].state != ENDED) {
        block(&fibers[thread], INT64_MAX);
    }
    knowledge_acquire(&known_by[thread]);
}

_Noreturn void restart(void) {
    memcpy(locals.block, locals.fresh, locals.size);
    _longjmp(fibers[this_thread].start, 1);
}

/* Each stack is entered once through ucontext, and from then on by jumps, which cost less. */
static void fiber_main(void) {
    if (_setjmp(fibers[this_thread].start) == 0) {
        _longjmp(outside, 1);
    }
    struct fiber *self = &fibers[this_thread];
    self->body(self->context);
    system_end_thread();
    self->state = ENDED;
    wake_all(self);
    TRACE("ends");
    enter(choose());
}

/* The first object is the program. */
static int locals_find(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS) {
            locals.block = object->dlpi_tls_data;
            locals.size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 1;
}

static void fibers_create(void) {
    static char stacks[THREADS_MOST][STACK_SIZE];
    dl_iterate_phdr(locals_find, NULL);
    REQUIRE(locals.block != NULL && locals.size <= LOCALS_MOST, "cannot swap the thread-locals");
    memcpy(locals.fresh, locals.block, locals.size);
    for (this_thread = 0; this_thread < THREADS_MOST; this_thread++) {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stacks[this_thread], .ss_size = STACK_SIZE};
        makecontext(&context, fiber_main, 0);
        if (_setjmp(outside) == 0) {
            setcontext(&context);
        }
    }
}

uint64_t scheduler_run(uint64_t seed, void (*body)(void *unused), void (*on_idle)(int64_t until)) {
    if (locals.block == NULL) {
        fibers_create();
    }
    run = (struct run){.random = random_mix(seed), .salt = random_mix(~seed), .on_idle = on_idle};
    run.patience = 4U << random_below(&run.random, 8);
    run.hasty_clock = by_chance(2);
    now = 0;
    this_thread = 0;
    knowledge_reset();
    atomics_reset();
    races_reset();
    system_reset();
    spawn("main", body, NULL);
    if (_setjmp(outside) == 0) {
        enter(0);
    }
    return run.hash;
}
