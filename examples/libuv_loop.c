/* tickpool inside a libuv loop. Any thread may arm a timer, which uv_timer_start does not allow,
 * and every callback runs on the loop's thread. Exits with 0 if that held. */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickpool.h>
#include <uv.h>

enum { JOBS = 200, TIMERS_PER_TURN = 64 };
#define DELAY TICK_MS(10)

static tick_service *service;
static uv_poll_t watcher;
static uv_thread_t loop_thread;
static int fired; /* Only the loop's thread touches it. */

/* Both libraries return a negative errno. */
static int check(int result, const char *what) {
    if (result < 0)
        error(EXIT_FAILURE, -result, "%s", what);
    return result;
}

static void on_timer(void *arg, const tick_event *event) {
    (void)arg;
    const uv_thread_t self = uv_thread_self();
    if (!uv_thread_equal(&self, &loop_thread) || tick_now(service) < event->deadline)
        error(EXIT_FAILURE, 0, "a timer fired early, or off the loop's thread");
    if (++fired == JOBS)
        uv_close((uv_handle_t *)&watcher, NULL); /* That was the last handle, so the loop ends. */
}

/* Runs in libuv's thread pool. */
static void work(uv_work_t *job) {
    (void)job;
    check(tick_after(service, DELAY, on_timer, NULL, NULL), "tick_after");
}

/* The limit gives I/O a turn during a burst. The count, even 0, does not say whether more is due:
 * the descriptor does, by being readable again. */
static void on_readable(uv_poll_t *handle, int status, int events) {
    (void)handle, (void)events;
    check(status, "uv_poll");
    check(tick_poll(service, TIMERS_PER_TURN), "tick_poll");
}

int main(void) {
    const tick_config config = {.driver = TICK_DRIVER_POLL};
    check(tick_service_create(&config, &service), "tick_service_create");

    uv_loop_t loop;
    loop_thread = uv_thread_self();
    check(uv_loop_init(&loop), "uv_loop_init");
    check(uv_poll_init(&loop, &watcher, check(tick_fd(service), "tick_fd")), "uv_poll_init");
    check(uv_poll_start(&watcher, UV_READABLE, on_readable), "uv_poll_start");

    static uv_work_t jobs[JOBS];
    for (int i = 0; i < JOBS; i++)
        check(uv_queue_work(&loop, &jobs[i], work, NULL), "uv_queue_work");
    uv_run(&loop, UV_RUN_DEFAULT);

    check(uv_loop_close(&loop), "uv_loop_close");
    tick_service_destroy(service); /* After the watcher: this closes the descriptor. */
    printf("%d timers armed by other threads fired on the loop\n", fired);
    return fired == JOBS ? EXIT_SUCCESS : EXIT_FAILURE;
}
