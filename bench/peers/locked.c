/* The usual home-made timer service: a queue behind one mutex, and a thread that waits on a
 * condition variable and runs callbacks in batches, outside the lock. */
#include "bench/peers/locked.h"

#include "bench/harness/crew.h"

enum { CALLS_MAX = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t earlier = PTHREAD_COND_INITIALIZER;
static int64_t wake_at; /* Guarded by lock. 0 while the thread is awake. */
static void (*on_due)(void *arg);

static struct call *call_of(struct peer_timer *timer) {
    return (struct call *)timer;
}

static void *run_timers(void *unused) {
    struct call calls[CALLS_MAX];
    pthread_mutex_lock(&lock);
    for (;;) {
        const int64_t now = clock_now();
        size_t count = 0;
        for (struct peer_timer *timer; count < CALLS_MAX && (timer = queue_take_locked(now));) {
            calls[count++] = *call_of(timer);
        }
        if (count == 0) {
            wake_at = queue_next_locked();
            const struct timespec until = timespec_of(wake_at);
            pthread_cond_clockwait(&earlier, &lock, CLOCK_MONOTONIC, &until);
            wake_at = 0;
            continue;
        }
        pthread_mutex_unlock(&lock);
        for (size_t i = 0; i < count; i++) {
            calls[i].callback(calls[i].arg);
        }
        pthread_mutex_lock(&lock);
    }
    return unused;
}

void locked_start(void (*callback)(void *arg)) {
    on_due = callback;
    thread_launch(run_timers);
}

__attribute__((weak)) void peer_start(const char *variant) {
    (void)variant;
    locked_start(timer_fired);
}

void peer_init(struct peer_timer *timer) {
    call_of(timer)->callback = on_due;
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    pthread_mutex_lock(&lock);
    call_of(timer)->arg = arg;
    queue_set_locked(timer, deadline);
    const bool wake = deadline < wake_at;
    if (wake) {
        wake_at = 0;
    }
    pthread_mutex_unlock(&lock);
    if (wake) {
        pthread_cond_signal(&earlier);
    }
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    peer_at(timer, clock_now() + delay, arg);
}

void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    peer_after(timer, delay, arg);
}

void peer_cancel(struct peer_timer *timer) {
    pthread_mutex_lock(&lock);
    queue_remove_locked(timer);
    pthread_mutex_unlock(&lock);
}
