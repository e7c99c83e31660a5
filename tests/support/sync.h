/* Waiting and threads for tests. Every wait polls, and fails the test instead of hanging. */
#ifndef TESTS_SUPPORT_SYNC_H
#define TESTS_SUPPORT_SYNC_H

#include <stdatomic.h>

#include "tests/support/check.h"
#include "tests/support/os.h"

/* Far longer than anything takes on a loaded machine. */
#define PATIENCE TICK_S(60)

/* How long a test watches for something that must not happen. Load can only make such a test miss
 * a bug; it cannot make it fail. */
#define A_WHILE TICK_MS(20)

/* Evaluates `condition` until it holds. */
#define AWAIT(condition)                                                                           \
    for (tick_ns await_began = 0; await_more((condition) != 0, &await_began,                       \
                                             "gave up on " #condition, __FILE__, __LINE__);) {     \
    }

/* Waits until `figure` reads the same before and after a pause of `quiet`. */
#define AWAIT_STEADY(figure, quiet)                                                                \
    for (tick_ns await_began = 0, steady_was = -1, steady_is = 0;                                  \
         await_more((steady_is = (tick_ns)(figure)) == steady_was, &await_began,                   \
                    "gave up on a steady " #figure, __FILE__, __LINE__);                           \
         steady_was = steady_is) {                                                                 \
        os_sleep(quiet);                                                                           \
    }

/* Unless `done`, pauses and returns true. */
bool await_more(bool done, tick_ns *began, const char *what, const char *file, int line);

/* Repeats a statement for that long, and at least once, so that load does not lengthen a test. */
#define REPEAT_FOR(duration)                                                                       \
    for (tick_ns repeat_end = os_now() + (duration), repeats = 0;                                  \
         repeats == 0 || os_now() < repeat_end; repeats++)

/* Lets time pass without yielding the processor, to land inside a narrow window. */
void busy_wait(tick_ns duration);

/* Zeroed, it is shut. */
struct latch {
    atomic_bool open;
};

void latch_open(struct latch *latch);
void latch_wait(const struct latch *latch);

/* Zeroed, it is free. */
struct lock {
    atomic_bool held;
};

bool lock_try(struct lock *lock);
void lock_take(struct lock *lock);
void lock_drop(struct lock *lock);

/* A call made on a thread of its own. */
struct task {
    int (*run)(void *arg);
    void *arg;
    struct os_thread *thread;
    int result;
    atomic_bool done;
};

void task_start(struct task *task, int (*run)(void *arg), void *arg);
int task_join(struct task *task);

/* Makes the call on `threads` threads at once, and returns the sum of the results. */
int run_on_threads(int threads, int (*run)(void *arg), void *arg);

/* Positive, and different for every thread that the process has had. */
int thread_number(void);

#endif
