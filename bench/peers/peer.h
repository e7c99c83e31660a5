/* What an adapter gives the workloads. Each program links one adapter, so every call is direct.
 * Any thread may call these, but only one at a time for the same timer. A timer must not fire
 * early: an adapter rounds up to its library's unit. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* All that a caller keeps for one timer: a handle, or the library's own struct. */
struct peer_timer;
extern const size_t peer_timer_size;

void peer_start(const char *variant);

/* Prepares zeroed storage, once, for any number of armings. */
void peer_init(struct peer_timer *timer);

/* Arm a timer that is not pending, to call timer_fired(arg). Deadlines are on clock_now. */
void peer_after(struct peer_timer *timer, int64_t delay, void *arg);
void peer_at(struct peer_timer *timer, int64_t deadline, void *arg);

/* For a library with jitter of its own; otherwise the workload adds some and calls peer_at. */
void peer_at_jittered(struct peer_timer *timer, int64_t deadline, int64_t jitter, void *arg);

/* For the one workload that needs it: calls timer_repeated each period, until that returns false.
 */
void peer_every(struct peer_timer *timer, int64_t period);

/* Moves a pending timer that was armed with `arg`. */
void peer_reset(struct peer_timer *timer, int64_t delay, void *arg);

/* Harmless if the timer has fired. */
void peer_cancel(struct peer_timer *timer);

/* For a library that has no thread of its own: fires the caller's timers until then. Otherwise the
 * harness only sleeps. */
void peer_wait_until(int64_t deadline);

/* Supplied by the harness. */
void timer_fired(void *arg);
bool timer_repeated(int64_t deadline);

#ifdef __cplusplus
}
#endif
#endif
