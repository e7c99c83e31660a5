/* tickpool for C++17: an owning service and timer, lambdas and std::chrono.
 *
 * The contract is that of tickpool.h. A mistake or a lack of resources throws std::system_error;
 * losing a race, to a firing, a cancel or a stop, returns false where a function returns bool.
 * Any threads may call an object's const functions at once. */
#ifndef TICKPOOL_HPP
#define TICKPOOL_HPP

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>
#include <ratio>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

#include "tickpool.h"

namespace tickpool {

/* Any std::chrono duration converts to this. It rounds up, so that nothing fires early, and
 * saturates at TICK_NEVER. A negative duration, or NaN, becomes -1 ns. */
class duration {
public:
    constexpr duration() noexcept = default;

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> length) noexcept
        : ns_(length.count() >= Rep{} ? scale<std::ratio_divide<Period, std::nano>>(length.count())
                                      : -1) {
    }

    [[nodiscard]] constexpr tick_ns ns() const noexcept {
        return ns_;
    }

private:
    template <class Ratio, class Rep>
    static constexpr tick_ns scale(Rep count) noexcept {
        if constexpr (std::is_floating_point_v<Rep>) {
            const long double ns = static_cast<long double>(count) * Ratio::num / Ratio::den;
            if (ns >= static_cast<long double>(TICK_NEVER)) {
                return TICK_NEVER;
            }
            const auto whole = static_cast<tick_ns>(ns);
            return static_cast<long double>(whole) < ns ? whole + 1 : whole;
        } else {
            static_assert(Ratio::num <= TICK_NEVER / Ratio::den, "this unit cannot be converted");
            using wide = std::common_type_t<Rep, std::uint64_t>;
            constexpr wide num = Ratio::num, den = Ratio::den, limit = TICK_NEVER;
            const wide whole = static_cast<wide>(count) / den;
            const wide part = (static_cast<wide>(count) % den * num + den - 1) / den;
            return static_cast<tick_ns>(whole > (limit - part) / num ? limit : whole * num + part);
        }
    }

    tick_ns ns_ = 0;
};

inline constexpr duration never = std::chrono::nanoseconds::max();

/* An instant on a service's own clock, from service::now or service::deadline. */
struct service_clock {};
using time_point = std::chrono::time_point<service_clock, std::chrono::nanoseconds>;

/* As in tick_spec. Not with TICK_ABSOLUTE: pass a time_point instead. */
struct options {
    duration period, jitter, leeway;
    std::uint64_t lane = 0;
    std::uint64_t flags = 0;
};

/* Gets what a callback threw, on that callback's thread, so perhaps on several at once. If there is
 * no handler, or it throws too, a line goes to standard error. The timer carries on either way. */
using exception_handler = std::function<void(std::exception_ptr, const tick_event &)>;

namespace detail {

inline int check(int result, const char *what) {
    if (result < 0) {
        throw std::system_error(-result, std::generic_category(), what);
    }
    return result;
}

/* Whether a change to a timer was made. */
inline bool applied(int result, const char *what) {
    return result != -ENOENT && result != -EALREADY && result != -ECANCELED &&
           check(result, what) == 0;
}

/* Returns what `function` threw. The unwinding of pthread_exit passes through, or glibc would
 * abort; it is no C++ exception, so it has no exception_ptr. */
template <class Function>
std::exception_ptr capture(Function &&function) {
    try {
        function();
        return nullptr;
    } catch (...) {
        if (std::exception_ptr thrown = std::current_exception()) {
            return thrown;
        }
        throw;
    }
}

inline void print(const std::exception_ptr &thrown) noexcept {
    try {
        std::rethrow_exception(thrown);
    } catch (const std::exception &error) {
        (void)std::fprintf(stderr, "tickpool: a callback threw: %s\n", error.what());
    } catch (...) {
        (void)std::fputs("tickpool: a callback threw an unknown exception\n", stderr);
    }
}

/* Shared by a service and its timers, so that they can be destroyed in any order. */
struct core {
    tick_service *service = nullptr;
    exception_handler on_exception;
};

inline void dispose(core *last) noexcept {
    if (tick_service_destroy(last->service) != -EDEADLK) {
        delete last;
        return;
    }
    /* A callback cannot wait for itself, so another thread does. */
    try {
        std::thread(dispose, last).detach();
    } catch (...) { /* Without a thread the service stays allocated, and stopped. */
    }
}

/* Belongs to the C timer, whose release deletes it: once, and never while it runs. */
template <class Function>
struct task {
    Function function;
    const core *owner;

    static void run(void *arg, const tick_event *event) {
        task &self = *static_cast<task *>(arg);
        std::exception_ptr thrown = capture([&] {
            if constexpr (std::is_invocable_v<Function &, const tick_event &>) {
                (void)std::invoke(self.function, *event);
            } else {
                (void)std::invoke(self.function);
            }
        });
        if (thrown && self.owner->on_exception) {
            thrown = capture([&] { self.owner->on_exception(thrown, *event); });
        }
        if (thrown) {
            print(thrown);
        }
    }

    static void release(void *arg, tick_end /*why*/) {
        delete static_cast<task *>(arg);
    }
};

/* In the standard library a negative timeout does not wait; in tickpool.h it has no limit. */
constexpr tick_ns timeout_ns(duration timeout) noexcept {
    return timeout.ns() < 0 ? 0 : timeout.ns();
}

} // namespace detail

/* Owns a timer. Destroying it, or assigning to it, cancels the timer and waits until its callback
 * has returned and its captures are destroyed: so hold no lock that either takes. In its own
 * callback that does not wait, and the captures last until the callback returns.
 * An empty timer, or one that has outlived its service, acts as an ended one. */
class [[nodiscard]] timer {
public:
    timer() noexcept = default;
    timer(const timer &) = delete;
    timer &operator=(const timer &) = delete;

    timer(timer &&other) noexcept
        : core_(std::move(other.core_)), handle_(std::exchange(other.handle_, {})) {
    }

    timer &operator=(timer &&other) noexcept {
        if (this != &other) {
            timer incoming(std::move(other)); /* Our captures may own `other`. */
            cancel_wait();                    /* Our callback may be reading *this. */
            core_ = std::move(incoming.core_);
            handle_ = incoming.handle_;
        }
        return *this;
    }

    ~timer() {
        cancel_wait();
    }

    /* Lets the timer go on unowned, until it ends or the service is destroyed. */
    void detach() noexcept {
        core_.reset();
        handle_ = {};
    }

    bool cancel() const noexcept {
        return core_ && tick_cancel(pin()->service, handle_);
    }

    /* False if the callback is still running: after `timeout`, or because it is the caller. */
    bool cancel_wait(duration timeout = never) const noexcept {
        return !core_ ||
               tick_cancel_wait(pin()->service, handle_, detail::timeout_ns(timeout), nullptr) == 0;
    }

    bool disarm() const noexcept {
        return core_ && tick_disarm(pin()->service, handle_);
    }

    bool reset(duration delay) const {
        return core_ &&
               detail::applied(tick_reset(core_->service, handle_, delay.ns()), "tick_reset");
    }

    bool reset_at(time_point deadline, unsigned conditions = 0) const {
        const tick_ns when = deadline.time_since_epoch().count();
        return core_ && detail::applied(tick_reset_at(core_->service, handle_, when, conditions),
                                        "tick_reset_at");
    }

    bool set_period(duration period) const {
        return core_ && detail::applied(tick_set_period(core_->service, handle_, period.ns()),
                                        "tick_set_period");
    }

    [[nodiscard]] bool is_pending() const noexcept {
        return core_ && tick_is_pending(core_->service, handle_, nullptr);
    }

    [[nodiscard]] tick_timer native_handle() const noexcept {
        return handle_;
    }

private:
    friend class service;

    timer(std::shared_ptr<detail::core> core, tick_timer handle) noexcept
        : core_(std::move(core)), handle_(handle) {
    }

    /* Keeps the service through a call in which captures that own *this may be destroyed. */
    [[nodiscard]] std::shared_ptr<detail::core> pin() const noexcept {
        return core_;
    }

    std::shared_ptr<detail::core> core_;
    tick_timer handle_{};
};

/* Owns a service. Destroying it ends every timer and waits for running callbacks, unless one of
 * them is the caller. Its threads and memory go once no timer object refers to it.
 *
 * A callback is any callable, move-only or not, that takes nothing or a `const tick_event &`.
 * It can start before the call that made its timer returns. So if it uses the timer object, make
 * that with `disarmed` and then reset it. */
class service {
public:
    explicit service(const tick_config &config = {}, exception_handler on_exception = {})
        : core_(new detail::core{nullptr, std::move(on_exception)}, detail::dispose) {
        detail::check(tick_service_create(&config, &core_->service), "tick_service_create");
    }

    service(const service &) = delete;
    service &operator=(const service &) = delete;

    ~service() {
        stop();
    }

    template <class Function>
    timer after(duration delay, Function &&function, const options &how = {}) const {
        return start(delay.ns(), 0, std::forward<Function>(function), how);
    }

    template <class Function>
    timer at(time_point deadline, Function &&function, const options &how = {}) const {
        return start(deadline.time_since_epoch().count(), TICK_ABSOLUTE,
                     std::forward<Function>(function), how);
    }

    template <class Function>
    timer every(duration period, Function &&function, options how = {}) const {
        detail::check(period.ns() > 0 ? 0 : -EINVAL, "tickpool::service::every");
        how.period = period;
        return after(period, std::forward<Function>(function), how);
    }

    /* A reusable timer that waits for its first reset. */
    template <class Function>
    timer disarmed(Function &&function, const options &how = {}) const {
        return start(0, TICK_DISARMED, std::forward<Function>(function), how);
    }

    /* False if callbacks are still running: after `timeout`, or because one is the caller. */
    bool stop(duration timeout = never) const noexcept {
        return tick_service_stop(pin()->service, detail::timeout_ns(timeout)) == 0;
    }

    [[nodiscard]] time_point now() const noexcept {
        return time_point(std::chrono::nanoseconds(tick_now(core_->service)));
    }

    /* Now plus `delay`, saturating. A negative delay gives an instant that has just passed. */
    [[nodiscard]] time_point deadline(duration delay) const noexcept {
        return time_point(std::chrono::nanoseconds(tick_deadline(core_->service, delay.ns())));
    }

    int poll(std::size_t limit = 0) const {
        return detail::check(tick_poll(pin()->service, limit), "tick_poll");
    }

    int advance(duration length) const {
        return detail::check(tick_advance(pin()->service, length.ns()), "tick_advance");
    }

    [[nodiscard]] tick_stats stats() const {
        tick_stats result;
        detail::check(tick_get_stats(core_->service, &result), "tick_get_stats");
        return result;
    }

    /* For the rest of tickpool.h. */
    [[nodiscard]] tick_service *native_handle() const noexcept {
        return core_->service;
    }

private:
    template <class Function>
    timer start(tick_ns when, std::uint64_t flags, Function &&function, const options &how) const {
        using task = detail::task<std::decay_t<Function>>;
        detail::check(how.flags & TICK_ABSOLUTE ? -EINVAL : 0, "tickpool::options::flags");
        std::shared_ptr<detail::core> core = pin();
        std::unique_ptr<task> owned(new task{std::forward<Function>(function), core.get()});
        tick_spec spec{};
        spec.callback = task::run;
        spec.arg = owned.get();
        spec.release = task::release;
        spec.when = when;
        spec.period = how.period.ns();
        spec.jitter = how.jitter.ns();
        spec.leeway = how.leeway.ns();
        spec.lane = how.lane;
        spec.flags = how.flags | flags;
        tick_timer handle;
        detail::check(tick_schedule(core->service, &spec, &handle), "tick_schedule");
        (void)owned.release();
        return {std::move(core), handle};
    }

    /* Keeps the service through a call in which a callback may destroy *this. */
    [[nodiscard]] std::shared_ptr<detail::core> pin() const noexcept {
        return core_;
    }

    std::shared_ptr<detail::core> core_;
};

} // namespace tickpool

#endif
