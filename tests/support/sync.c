/* Waiting and threads for tests. */
#include "tests/support/sync.h"

/* A wait spins at first, so that the waiter acts close behind the event that it waited for. */
#define SPIN_FOR TICK_US(20)
#define POLL_EVERY TICK_US(50)

enum { MAX_THREADS = 16 };

bool await_more(bool done, tick_ns *began, const char *what, const char *file, int line) {
    if (done) {
        return false;
    }
    const tick_ns now = os_now();
    if (*began == 0) {
        *began = now;
    }
    test_check(now - *began < PATIENCE, what, file, line);
    if (now - *began > SPIN_FOR) {
        os_sleep(POLL_EVERY);
    }
    return true;
}

void busy_wait(tick_ns duration) {
    const tick_ns end = os_now() + duration;
    while (os_now() < end) {
    }
}

void latch_open(struct latch *latch) {
    latch->open = true;
}

void latch_wait(const struct latch *latch) {
    AWAIT(latch->open);
}

bool lock_try(struct lock *lock) {
    return !atomic_exchange(&lock->held, true);
}

void lock_take(struct lock *lock) {
    AWAIT(lock_try(lock));
}

void lock_drop(struct lock *lock) {
    lock->held = false;
}

static void task_main(void *arg) {
    struct task *task = arg;
    task->result = task->run(task->arg);
    task->done = true;
}

void task_start(struct task *task, int (*run)(void *arg), void *arg) {
    *task = (struct task){.run = run, .arg = arg};
    task->thread = os_thread_start(task_main, task);
}

int task_join(struct task *task) {
    os_thread_join(task->thread);
    return task->result;
}

int run_on_threads(int threads, int (*run)(void *arg), void *arg) {
    struct task tasks[MAX_THREADS];
    CHECK(threads <= MAX_THREADS);
    for (int i = 0; i < threads; i++) {
        task_start(&tasks[i], run, arg);
    }
    int sum = 0;
    for (int i = 0; i < threads; i++) {
        sum += task_join(&tasks[i]);
    }
    return sum;
}

int thread_number(void) {
    static atomic_int threads;
    static _Thread_local int number;
    if (number == 0) {
        number = atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed) + 1;
    }
    return number;
}
