/* asio: steady_timers that are reused, on an io_context that one thread runs. */
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <chrono>
#include <new>
#include <thread>

#include "bench/peers/peer.h"

/* Naming the executor's type spares each timer a polymorphic one. */
using Clock = std::chrono::steady_clock;
using Timer =
    asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, asio::io_context::executor_type>;

struct peer_timer {
    Timer timer;
};

const size_t peer_timer_size = sizeof(peer_timer);

static asio::io_context *context;

void peer_start(const char * /*variant*/) {
    context = new asio::io_context;
    std::thread([work = asio::make_work_guard(*context)] { context->run(); }).detach();
}

void peer_init(peer_timer *timer) {
    new (timer) peer_timer{Timer(context->get_executor())};
}

void peer_at(peer_timer *timer, int64_t deadline, void *arg) {
    timer->timer.expires_at(Clock::time_point(std::chrono::nanoseconds(deadline)));
    timer->timer.async_wait([arg](const asio::error_code &cancelled) {
        if (!cancelled) {
            timer_fired(arg);
        }
    });
}

void peer_after(peer_timer *timer, int64_t delay, void *arg) {
    peer_at(timer, std::chrono::nanoseconds(Clock::now().time_since_epoch()).count() + delay, arg);
}

/* A new expiry cancels the wait in progress. */
void peer_reset(peer_timer *timer, int64_t delay, void *arg) {
    peer_after(timer, delay, arg);
}

void peer_cancel(peer_timer *timer) {
    timer->timer.cancel();
}
