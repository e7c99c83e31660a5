/* A timerfd for each timer, and one thread in epoll_wait. */
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "bench/harness/crew.h"
#include "bench/peers/peer.h"

enum { EVENTS_MAX = 64 };

struct peer_timer {
    int fd;
    void *_Atomic arg;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

static int epoll;

static void *run_loop(void *unused) {
    for (;;) {
        struct epoll_event events[EVENTS_MAX];
        const int count = epoll_wait(epoll, events, EVENTS_MAX, -1);
        for (int i = 0; i < count; i++) {
            const struct peer_timer *timer = events[i].data.ptr;
            timer_fired(timer->arg);
        }
    }
    return unused;
}

void peer_start(const char *variant) {
    (void)variant;
    epoll = epoll_create1(0);
    must(epoll >= 0, "epoll_create1");
    thread_launch(run_loop);
}

/* Edge-triggered, so that an expiry needs no read. */
void peer_init(struct peer_timer *timer) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = timer};
    timer->fd = timerfd_create(CLOCK_MONOTONIC, 0);
    must(timer->fd >= 0, "timerfd_create (see ulimit -Hn)");
    must(epoll_ctl(epoll, EPOLL_CTL_ADD, timer->fd, &event) == 0, "epoll_ctl");
}

static void set_time(struct peer_timer *timer, int64_t deadline) {
    const struct itimerspec setting = {.it_value = timespec_of(deadline)};
    must(timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &setting, NULL) == 0, "timerfd_settime");
}

void peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    timer->arg = arg;
    set_time(timer, deadline);
}

void peer_after(struct peer_timer *timer, int64_t delay, void *arg) {
    peer_at(timer, clock_now() + delay, arg);
}

void peer_reset(struct peer_timer *timer, int64_t delay, void *arg) {
    peer_after(timer, delay, arg);
}

void peer_cancel(struct peer_timer *timer) {
    set_time(timer, 0);
}
