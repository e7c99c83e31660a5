/* Simulated threads and time. One thread runs at a time, and the seed decides which. */
#ifndef TESTS_SCHEDULE_MACHINE_SCHEDULER_H
#define TESTS_SCHEDULE_MACHINE_SCHEDULER_H

#include <stdbool.h>
#include <stdint.h>

enum { THREADS_MOST = 12 };

/* The place in the code that called this function. */
#define CALLER ((uintptr_t)__builtin_return_address(0) - 1)

#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))
#define TRACE(...) (tracing ? trace(__VA_ARGS__) : (void)0)

extern int this_thread; /* Numbered from 0, in the order of spawning. */
extern int64_t now;
extern bool tracing;

/* Runs `body` as thread 0 until every thread has ended, and returns a hash of the steps taken.
 * `on_idle` is called when no thread can run before the instant `until`. */
uint64_t scheduler_run(uint64_t seed, void (*body)(void *unused), void (*on_idle)(int64_t until));

/* Ends the process with the message and the seed. The program supplies it. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* True once in `times`. */
bool by_chance(uint32_t times);

/* Whether the address is that of a thread-local, which is the same on every thread. */
bool is_thread_local(const void *address);

int spawn(const char *name, void (*body)(void *context), void *context);
void join(int thread);

/* Starts the calling thread's body again, with fresh thread-locals. */
_Noreturn void restart(void);

/* A point at which any other thread may run, or time may pass. */
void step(uintptr_t place);

/* A step of a thread that spins: sooner or later each of the others runs. */
void step_aside(uintptr_t place);

/* Blocks until a wake for `key`, or returns false at the instant `limit`. Neither is a step. */
bool block(const void *key, int64_t limit);
void wake_one(const void *key);
void wake_all(const void *key);

void sleep_until(int64_t instant);

/* Blocks until no other thread would ever run again. */
void await_rest(void);

#endif
