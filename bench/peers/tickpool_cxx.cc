/* tickpool through its C++ header: an owning timer, and a lambda that holds one pointer. */
#include <new>
#include <tickpool.hpp>

#include "bench/harness/basics.h"
#include "bench/peers/peer.h"

using std::chrono::nanoseconds;

struct peer_timer {
    tickpool::timer timer;
};

const size_t peer_timer_size = sizeof(peer_timer);

static tickpool::service *service;

void peer_start(const char * /*variant*/) {
    service = new tickpool::service;
}

void peer_init(peer_timer *timer) {
    new (timer) peer_timer;
}

void peer_after(peer_timer *timer, int64_t delay, void *arg) {
    timer->timer = service->after(nanoseconds(delay), [arg] { timer_fired(arg); });
}

void peer_at(peer_timer *timer, int64_t deadline, void *arg) {
    timer->timer =
        service->at(tickpool::time_point(nanoseconds(deadline)), [arg] { timer_fired(arg); });
}

void peer_reset(peer_timer *timer, int64_t delay, void * /*arg*/) {
    must(timer->timer.reset(nanoseconds(delay)), "reset");
}

/* As when its owner is destroyed. */
void peer_cancel(peer_timer *timer) {
    timer->timer = {};
}
