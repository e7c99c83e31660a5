/* The plain pool: the locked heap's thread hands each firing to two workers of the mutex pool. */
#include "bench/harness/basics.h"
#include "bench/peers/locked.h"
#include "bench/post/pool.h"

enum { WORKERS = 2 };

/* The one repeating timer. It is armed again after its callback, so that it never overlaps itself.
 */
static struct {
    struct peer_timer *timer;
    int64_t deadline, period;
} repeat;

static void repeat_arm(void) {
    repeat.deadline += repeat.period;
    peer_at(repeat.timer, repeat.deadline, &repeat);
}

void job_run(void *arg) {
    if (arg != &repeat) {
        timer_fired(arg);
    } else if (timer_repeated(repeat.deadline)) {
        repeat_arm();
    }
}

void peer_start(const char *variant) {
    (void)variant;
    pool_start(WORKERS);
    locked_start(pool_post);
}

void peer_every(struct peer_timer *timer, int64_t period) {
    repeat.timer = timer;
    repeat.deadline = clock_now();
    repeat.period = period;
    repeat_arm();
}
