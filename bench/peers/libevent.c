/* libevent with its own locking and its precise timer, and events in the caller's storage. */
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

#include "bench/harness/crew.h"
#include "bench/peers/peer.h"

struct peer_timer {
    struct event event;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

static struct event_base *base;

static void on_fire(evutil_socket_t fd, short what, void *arg) {
    (void)fd;
    (void)what;
    timer_fired(arg);
}

static void *run_loop(void *unused) {
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return unused;
}

void peer_start(const char *variant) {
    (void)variant;
    must(evthread_use_pthreads() == 0, "evthread_use_pthreads");
    struct event_config *config = event_config_new();
    /* With the loop's cached time, a timer added by another thread could fire early. */
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    base = event_base_new_with_config(config);
    must(base != NULL, "event_base_new_with_config");
    event_config_free(config);
    thread_launch(run_loop);
}

void peer_init(struct peer_timer *timer) {
    evtimer_assign(&timer->event, base, on_fire, NULL);
}

void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    (void)arg;
    const int64_t rounded = delay + 2 * US; /* Both this and libevent's clock are truncated. */
    const struct timeval timeout = {rounded / SECOND, rounded % SECOND / US};
    must(evtimer_add(&timer->event, &timeout) == 0, "evtimer_add");
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    if (event_get_callback_arg(&timer->event) != arg) {
        evtimer_assign(&timer->event, base, on_fire, arg);
    }
    peer_reset(timer, delay, arg);
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    peer_after(timer, delay_until(deadline), arg);
}

void peer_cancel(struct peer_timer *timer) {
    event_del_noblock(&timer->event);
}
