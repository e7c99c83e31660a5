/* libev behind a mutex that the loop gives up while it waits, as in its manual's example of thread
 * locking, but woken only for a deadline that it would otherwise sleep through. */
#include <ev.h>

#include "bench/harness/crew.h"
#include "bench/peers/peer.h"

struct peer_timer {
    ev_timer watcher;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

/* All guarded by lock. libev does not tell when it will wake, so `promise` makes it wake by a known
 * time, whichever timers are cancelled meanwhile. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ev_loop *loop;
static ev_async wake;
static ev_timer promise;

static void release_loop(struct ev_loop *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

static void acquire_loop(struct ev_loop *unused) {
    (void)unused;
    pthread_mutex_lock(&lock);
}

static void on_wake(struct ev_loop *unused, ev_async *watcher, int events) {
    (void)unused, (void)watcher, (void)events;
}

static void on_fire(struct ev_loop *unused, ev_timer *watcher, int events) {
    (void)unused, (void)events;
    if (watcher != &promise) {
        timer_fired(watcher->data);
    }
}

static void *run_loop(void *unused) {
    pthread_mutex_lock(&lock);
    ev_run(loop, 0);
    return unused;
}

void peer_start(const char *variant) {
    (void)variant;
    loop = ev_loop_new(EVBACKEND_SELECT); /* Waits in microseconds; epoll, in milliseconds. */
    must(loop != NULL, "ev_loop_new");
    ev_set_loop_release_cb(loop, release_loop, acquire_loop);
    ev_init(&promise, on_fire);
    ev_async_init(&wake, on_wake);
    ev_async_start(loop, &wake);
    thread_launch(run_loop);
}

void peer_init(struct peer_timer *timer) {
    ev_init(&timer->watcher, on_fire);
}

static void lock_and_read_clock(void) {
    pthread_mutex_lock(&lock);
    ev_now_update(loop); /* The loop's time is as old as its sleep. */
}

static void wake_and_unlock(ev_tstamp delay) {
    const bool earlier = !ev_is_active(&promise) || delay < ev_timer_remaining(loop, &promise);
    if (earlier) {
        ev_timer_stop(loop, &promise);
        ev_timer_set(&promise, delay, 0);
        ev_timer_start(loop, &promise);
    }
    pthread_mutex_unlock(&lock);
    if (earlier) {
        ev_async_send(loop, &wake);
    }
}

static ev_tstamp seconds_of(int64_t delay) {
    return (ev_tstamp)(delay + 1) * (1.0 / SECOND); /* Never 0, which stops ev_timer_again. */
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    lock_and_read_clock();
    timer->watcher.data = arg;
    ev_timer_set(&timer->watcher, seconds_of(delay), 0);
    ev_timer_start(loop, &timer->watcher);
    wake_and_unlock(seconds_of(delay));
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    peer_after(timer, delay_until(deadline), arg);
}

/* ev_timer_again moves a timer within the heap, which is cheaper than stopping and starting it. */
void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    (void)arg;
    lock_and_read_clock();
    timer->watcher.repeat = seconds_of(delay);
    ev_timer_again(loop, &timer->watcher);
    timer->watcher.repeat = 0;
    wake_and_unlock(seconds_of(delay));
}

void peer_cancel(struct peer_timer *timer) {
    pthread_mutex_lock(&lock);
    ev_timer_stop(loop, &timer->watcher);
    pthread_mutex_unlock(&lock);
}
