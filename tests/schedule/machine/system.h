/* What a scenario asks of the simulated system, beyond the headers in platform/. */
#ifndef TESTS_SCHEDULE_MACHINE_SYSTEM_H
#define TESTS_SCHEDULE_MACHINE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

/* Each request for memory, a thread or a descriptor is refused once in so many. 0: never. */
extern uint32_t refusal_odds;

void system_reset(void);

/* Whether to refuse the request in hand. */
bool system_refuses(void);

/* The contract speaks of one call coming before another, or before an instant. So what a thread
 * did before the first of these is visible after the second, and after a reading of the clock. That
 * is no happens-before, so it hides no data race. */
void system_note_return(void);
void system_see_returned(void);

/* Runs the calling thread's exit hook. */
void system_end_thread(void);

/* As pthread_exit, on a thread that is then replaced. */
_Noreturn void system_exit_thread(void);

/* Fails if a block or a descriptor is still in use. */
void system_check_leaks(void);

/* Blocks until the descriptor is readable, or *done is set and the descriptor woken. */
void system_await_descriptor(int descriptor, const bool *done);
void system_wake_descriptor(int descriptor);

#endif
