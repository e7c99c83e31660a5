/* libuv behind a mutex. Its thread embeds the loop: it polls the backend's descriptor with the
 * mutex free, and is woken only for a deadline that it would otherwise sleep through. */
#include <poll.h>
#include <uv.h>

#include "bench/harness/crew.h"
#include "bench/peers/peer.h"

struct peer_timer {
    uv_timer_t handle;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

/* All guarded by lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uv_loop_t loop;
static uv_async_t wake;
static uint64_t wake_at_ms;

static void on_fire(uv_timer_t *handle) {
    timer_fired(handle->data);
}

static void *run_loop(void *unused) {
    struct pollfd backend = {.fd = uv_backend_fd(&loop), .events = POLLIN};
    for (;;) {
        pthread_mutex_lock(&lock);
        uv_run(&loop, UV_RUN_NOWAIT);
        const int timeout = uv_backend_timeout(&loop);
        wake_at_ms = timeout < 0 ? UINT64_MAX : uv_now(&loop) + (uint64_t)timeout;
        pthread_mutex_unlock(&lock);
        poll(&backend, 1, timeout);
    }
    return unused;
}

void peer_start(const char *variant) {
    (void)variant;
    must(uv_loop_init(&loop) == 0 && uv_async_init(&loop, &wake, NULL) == 0, "uv_loop_init");
    thread_launch(run_loop);
}

void peer_init(struct peer_timer *timer) {
    pthread_mutex_lock(&lock);
    uv_timer_init(&loop, &timer->handle);
    pthread_mutex_unlock(&lock);
}

/* The loop's time is clock_now in whole milliseconds, so a deadline needs no uv_update_time. */
void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    const uint64_t due_ms = (uint64_t)(deadline + MS - 1) / MS;
    pthread_mutex_lock(&lock);
    const uint64_t now_ms = uv_now(&loop);
    timer->handle.data = arg;
    uv_timer_start(&timer->handle, on_fire, due_ms > now_ms ? due_ms - now_ms : 0, 0);
    const bool earlier = due_ms < wake_at_ms;
    if (earlier) {
        wake_at_ms = 0;
    }
    pthread_mutex_unlock(&lock);
    if (earlier) {
        uv_async_send(&wake);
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
    uv_timer_stop(&timer->handle);
    pthread_mutex_unlock(&lock);
}
