/* tickpool for C++17: an owning service and timer, lambdas and std::chrono; with C++20, co_await.
 *
 * The contract is that of tickpool.h. A member function does what the C function of the same name
 * does, except as its comment says: timer::reset is tick_reset, and service::stop is
 * tick_service_stop. One rule differs throughout: here a negative timeout does not wait.
 *
 * A mistake or a lack of resources throws std::system_error, unless the last argument is a
 * std::error_code. Losing a race to a firing, a cancel or a stop is no error for a function that
 * returns bool: it returns false.
 *
 * Any threads may call an object's const functions at once. */
#ifndef TICKPOOL_HPP
#define TICKPOOL_HPP

/* <windows.h> defines these, and the standard headers below may not expect it. */
#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <ratio>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

#if defined(__cpp_impl_coroutine) && __has_include(<coroutine>)
#define TICKPOOL_COROUTINES 1
#include <coroutine>
#include <mutex>
#ifdef __cpp_lib_jthread
#include <stop_token>
#endif
#endif

#include "tickpool.h"

/* Marks what compiles differently without exceptions. It gets another symbol there, or the linker
 * would choose one version for a program that has files of both kinds. */
#if defined(__GNUC__) && !defined(__cpp_exceptions)
#define TICKPOOL_ABI [[gnu::abi_tag("noexceptions")]]
#else
#define TICKPOOL_ABI
#endif

/* GCC overlooks [[nodiscard]] on the result of a co_await. */
#if defined(__GNUC__)
#define TICKPOOL_USE_RESULT [[gnu::warn_unused_result]]
#else
#define TICKPOOL_USE_RESULT [[nodiscard]]
#endif

#if defined(__SANITIZE_ADDRESS__)
#define TICKPOOL_ASAN true
#elif defined(__has_feature)
#define TICKPOOL_ASAN __has_feature(address_sanitizer)
#else
#define TICKPOOL_ASAN false
#endif

namespace tickpool {

/* The inline namespace gives these classes other symbols than those of an earlier header, so that
 * one program can hold both. Rename it when a layout changes. */
inline namespace v2 {

/* ---- Time ---- */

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

/* An instant on the wall clock, from service::wall_now. */
using wall_time_point =
    std::chrono::time_point<std::chrono::system_clock, std::chrono::nanoseconds>;

namespace detail {
struct core;
}

/* A deadline: a time_point, or a point of steady_clock or system_clock. It is rounded as a duration
 * is. A timer that starts with a point of system_clock is a TICK_WALL_CLOCK timer. If the deadline
 * and its timer have different clocks, the timer is armed for as far ahead on its own clock as the
 * deadline is at the call. */
class instant {
public:
    constexpr instant() noexcept = default;

    template <class Point, std::enable_if_t<std::is_convertible_v<Point, time_point>, int> = 0>
    constexpr instant(Point point) : ns_(time_point(point).time_since_epoch().count()) {
    }

    template <class Duration>
    constexpr instant(std::chrono::time_point<std::chrono::steady_clock, Duration> point) noexcept
        : ns_(duration(point.time_since_epoch()).ns()), clock_(clock::steady) {
    }

    template <class Duration>
    constexpr instant(std::chrono::time_point<std::chrono::system_clock, Duration> point) noexcept
        : ns_(duration(point.time_since_epoch()).ns()), clock_(clock::wall) {
    }

private:
    friend struct detail::core;
    friend class service;
    enum class clock { service, steady, wall };

    /* The flags that a timer needs if it starts with this deadline. */
    [[nodiscard]] constexpr std::uint64_t flags() const noexcept {
        return TICK_ABSOLUTE | (clock_ == clock::wall ? TICK_WALL_CLOCK : 0);
    }

    tick_ns ns_ = 0;
    clock clock_ = clock::service;
};

/* ---- Failures ---- */

/* The last parameter of whatever can fail. Given a std::error_code, the call sets or clears that.
 * Given nothing, a failure throws; without exceptions, it prints a line and aborts. */
class error_sink {
public:
    error_sink() noexcept = default;

    error_sink(std::error_code &code) noexcept : code_(&code) {
        code.clear();
    }

    /* Takes the result of a C function. True unless that is an error. */
    TICKPOOL_ABI bool check(int result, const char *what) const {
        if (result < 0) {
            fail(std::error_code(-result, std::generic_category()), what);
        }
        return result >= 0;
    }

    /* A new object. Lack of memory is std::bad_alloc, or else ENOMEM and null. */
    template <class Object, class... Arguments>
    TICKPOOL_ABI Object *make(Arguments &&...arguments) const {
        Object *made = code_ == nullptr ? new Object{std::forward<Arguments>(arguments)...}
                                        : new (std::nothrow)
                                              Object{std::forward<Arguments>(arguments)...};
        check(made != nullptr ? 0 : -ENOMEM, "new");
        return made;
    }

private:
    TICKPOOL_ABI void fail(std::error_code code, const char *what) const {
        if (code_ != nullptr) {
            *code_ = code;
            return;
        }
#ifdef __cpp_exceptions
        throw std::system_error(code, what);
#else
        (void)std::fprintf(stderr, "tickpool: %s: %s\n", what, code.message().c_str());
        std::abort();
#endif
    }

    std::error_code *code_ = nullptr;
};

/* Gets what a callback threw, on that callback's thread, so perhaps on several at once. If there is
 * no handler, or it throws too, a line goes to standard error. The timer carries on either way. */
using exception_handler = std::function<void(std::exception_ptr, const tick_event &)>;

namespace detail {

/* Returns what `function` threw. The unwinding of pthread_exit passes through, or glibc would
 * abort; it is no C++ exception, so it has no exception_ptr. */
template <class Function>
TICKPOOL_ABI std::exception_ptr capture(Function &&function) {
#ifdef __cpp_exceptions
    try {
        function();
    } catch (...) {
        if (std::exception_ptr thrown = std::current_exception()) {
            return thrown;
        }
        throw;
    }
#else
    function();
#endif
    return nullptr;
}

TICKPOOL_ABI inline void print([[maybe_unused]] const std::exception_ptr &thrown) noexcept {
#ifdef __cpp_exceptions
    try {
        std::rethrow_exception(thrown);
    } catch (const std::exception &error) {
        (void)std::fprintf(stderr, "tickpool: a callback threw: %s\n", error.what());
    } catch (...) {
        (void)std::fputs("tickpool: a callback threw an unknown exception\n", stderr);
    }
#endif
}

/* Runs the user's code for a firing. No exception may reach the C library. */
template <class Function>
TICKPOOL_ABI void guard(const exception_handler &handler, const tick_event &event,
                        Function &&function) {
    std::exception_ptr thrown = capture(function);
    if (thrown && handler) {
        thrown = capture([&] { handler(thrown, event); });
    }
    if (thrown) {
        print(thrown);
    }
}

constexpr tick_ns saturating_add(tick_ns a, tick_ns b) noexcept {
    if (b > 0) {
        return a > INT64_MAX - b ? INT64_MAX : a + b;
    }
    return a < INT64_MIN - b ? INT64_MIN : a + b;
}

/* ---- What a service and its timers share ---- */

/* The memory of small callbacks that have ended, which one thread keeps for its next ones. */
class spare_blocks {
public:
    static constexpr std::size_t smallest = 16, largest = 64, step = 8, most_of_a_size = 16;

    /* Under AddressSanitizer nothing is kept, so that it sees a use of dead captures. */
    template <class Object>
    static constexpr bool fits = sizeof(Object) >= smallest && sizeof(Object) <= largest &&
                                 sizeof(Object) % step == 0 &&
                                 alignof(Object) <= alignof(std::max_align_t) && !TICKPOOL_ASAN;

    ~spare_blocks() {
        for (std::size_t size = smallest; size <= largest; size += step) {
            while (void *memory = take(size)) {
                ::operator delete(memory);
            }
        }
    }

    /* Null if there is none. */
    void *take(std::size_t size) noexcept {
        block *const first = list(size).load(std::memory_order_acquire);
        if (first != nullptr) {
            list(size).store(first->next, std::memory_order_release);
        }
        return first;
    }

    /* Keeps or frees what came from operator new. */
    void give(void *memory, std::size_t size) noexcept {
        block *const first = list(size).load(std::memory_order_acquire);
        const std::size_t length = first != nullptr ? first->length : 0;
        if (length < most_of_a_size) {
            list(size).store(::new (memory) block{first, length + 1}, std::memory_order_release);
        } else {
            ::operator delete(memory);
        }
    }

private:
    struct block {
        block *next;
        std::size_t length; /* Of the list from here on. */
    };

    std::atomic<block *> &list(std::size_t size) noexcept {
        return lists_[(size - smallest) / step];
    }

    /* Atomic only to order a thread after a dead one whose place it has taken. */
    std::atomic<block *> lists_[(largest - smallest) / step + 1]{};
};

/* Shared by a service and its timers, so that they can be destroyed in any order.
 *
 * Its reference count is split into shards, so that threads do not contend for it. A reference is
 * counted in the shard of the thread that took it. The service object holds one in every shard, and
 * the core goes when every shard has come to zero. */
struct core {
    static constexpr unsigned shard_bits = 6, shard_count = 1U << shard_bits, probes = 8;
    static constexpr std::size_t cache_line = 64;

    struct alignas(cache_line) shard {
        std::atomic<std::size_t> references{1};
        spare_blocks spares; /* Only for the shard's own thread. */
    };

    struct place {
        shard *home;
        spare_blocks *spares; /* Null if the shard is another thread's. */
    };

    exception_handler on_exception;
    tick_service *service = nullptr;
    bool on_steady_clock = false; /* Its clock's readings are those of steady_clock. */
    std::atomic<unsigned> shards_in_use{shard_count};
    /* Each shard's thread, known by the address of its errno. A hash table that only fills. */
    std::atomic<const void *> threads[shard_count]{};
    shard shards[shard_count];

    explicit core(exception_handler handler) noexcept : on_exception(std::move(handler)) {
    }

    /* The calling thread's shard. If others have taken all that it could have, it shares one.
     * Inlined, it could reuse that address after a coroutine or a fiber has changed threads. */
    [[gnu::noinline]] place local() noexcept {
        const void *const self = &errno;
        const std::uint64_t hash =
            reinterpret_cast<std::uintptr_t>(self) * UINT64_C(0x9e3779b97f4a7c15);
        const auto first = static_cast<unsigned>(hash >> (64 - shard_bits));
        for (unsigned probe = 0; probe < probes; probe++) {
            const unsigned index = (first + probe) % shard_count;
            const void *found = threads[index].load(std::memory_order_relaxed);
            if (found == self ||
                (found == nullptr && threads[index].compare_exchange_strong(found, self))) {
                return {&shards[index], &shards[index].spares};
            }
        }
        return {&shards[first], nullptr};
    }

    /* Acquire and release: every use of the core comes before its disposal. */
    void drop(shard &from) noexcept {
        if (from.references.fetch_sub(1, std::memory_order_acq_rel) == 1 &&
            shards_in_use.fetch_sub(1, std::memory_order_acq_rel) == 1) {
            dispose(this);
        }
    }

    static void dispose(core *last) noexcept {
        if (tick_service_destroy(last->service) != -EDEADLK) {
            delete last;
            return;
        }
        /* A callback cannot wait for itself, so another thread does. Without a thread the service
         * stays allocated, and stopped. */
        (void)capture([last] { std::thread(dispose, last).detach(); });
    }

    /* The instant on the clock of a timer with these flags. That clock is read last, so that the
     * result is never early. */
    [[nodiscard]] tick_ns resolve(instant point, std::uint64_t flags) const noexcept {
        using clock = instant::clock;
        const clock from =
            point.clock_ == clock::steady && on_steady_clock ? clock::service : point.clock_;
        const clock to = flags & TICK_WALL_CLOCK ? clock::wall : clock::service;
        if (from == to || point.ns_ == TICK_NEVER) {
            return point.ns_;
        }
        const tick_ns ahead = saturating_add(point.ns_, -now(from));
        return saturating_add(now(to), ahead);
    }

    [[nodiscard]] tick_ns now(instant::clock clock) const noexcept {
        if (clock == instant::clock::steady) {
            return instant(std::chrono::steady_clock::now()).ns_;
        }
        return clock == instant::clock::wall ? tick_wall_now(service) : tick_now(service);
    }
};

constexpr bool reads_steady_clock([[maybe_unused]] const tick_config &config) noexcept {
#ifdef __linux__
    return config.clock == TICK_CLOCK_MONOTONIC && config.driver != TICK_DRIVER_MANUAL &&
           config.driver != TICK_DRIVER_ALARM;
#else
    return false;
#endif
}

/* A counted reference to a core, or to none. Clang's analyzer knows a reference count by this name.
 */
class ref_ptr {
public:
    ref_ptr() noexcept = default;

    /* Something else must be keeping the shard above zero. */
    ref_ptr(core *target, core::shard *shard) noexcept : core_(target), shard_(shard) {
        if (core_ != nullptr) {
            shard_->references.fetch_add(1, std::memory_order_relaxed);
        }
    }

    ref_ptr(const ref_ptr &other) noexcept : ref_ptr(other.core_, other.shard_) {
    }

    ref_ptr(ref_ptr &&other) noexcept
        : core_(std::exchange(other.core_, nullptr)), shard_(other.shard_) {
    }

    ref_ptr &operator=(ref_ptr other) noexcept {
        std::swap(core_, other.core_);
        std::swap(shard_, other.shard_);
        return *this;
    }

    ~ref_ptr() {
        if (core_ != nullptr) {
            core_->drop(*shard_);
        }
    }

    /* Drops the service object's own references. */
    static void disown(core *target) noexcept {
        for (core::shard &shard : target->shards) {
            ref_ptr adopted;
            adopted.core_ = target;
            adopted.shard_ = &shard;
        }
    }

    explicit operator bool() const noexcept {
        return core_ != nullptr;
    }

    core *operator->() const noexcept {
        return core_;
    }

    /* Null if there is no core, which the C functions refuse. */
    [[nodiscard]] tick_service *service() const noexcept {
        return core_ != nullptr ? core_->service : nullptr;
    }

private:
    core *core_ = nullptr;
    core::shard *shard_ = nullptr;
};

/* ---- Callbacks ---- */

/* A callback is given the event if it can take it. */
template <class Function, bool = std::is_invocable_v<Function &, const tick_event &>>
struct caller {
    static constexpr bool is_const = std::is_invocable_v<const Function &, const tick_event &>;
    static constexpr bool is_noexcept = std::is_nothrow_invocable_v<Function &, const tick_event &>;

    static void call(Function &function, const tick_event &event) {
        (void)std::invoke(function, event);
    }
};

template <class Function>
struct caller<Function, false> {
    static constexpr bool is_const = std::is_invocable_v<const Function &>;
    static constexpr bool is_noexcept = std::is_nothrow_invocable_v<Function &>;

    static void call(Function &function, const tick_event & /*event*/) {
        (void)std::invoke(function);
    }
};

/* A callback that travels in the C timer's `arg` itself, and so needs no memory and no release. It
 * runs from a copy, and cannot reach the service's handler. */
template <class Function>
struct packed {
    /* Nothing that could change itself: so no `mutable` lambda, and no assignable class. */
    static constexpr bool fits = sizeof(Function) <= sizeof(void *) &&
                                 std::is_trivially_copyable_v<Function> &&
                                 caller<Function>::is_const &&
                                 (std::is_pointer_v<Function> || std::is_empty_v<Function> ||
                                  !std::is_move_assignable_v<Function>);

    /* Captures that are to last beyond one run keep one address, in a task. */
    static bool suits(duration period, std::uint64_t flags, const core &owner) noexcept {
        constexpr std::uint64_t lasting = TICK_REUSABLE | TICK_DISARMED | TICK_GROUP;
        return period.ns() == 0 && !(flags & lasting) &&
               (caller<Function>::is_noexcept || !owner.on_exception);
    }

    static void *pack([[maybe_unused]] Function function) noexcept {
        void *arg = nullptr;
        if constexpr (!std::is_empty_v<Function>) {
            std::memcpy(&arg, std::addressof(function), sizeof function);
        }
        return arg;
    }

    TICKPOOL_ABI static void run(void *arg, const tick_event *event) {
        alignas(Function) unsigned char bytes[sizeof(Function)];
        std::memcpy(bytes, &arg, sizeof bytes);
        Function &function = *std::launder(reinterpret_cast<Function *>(bytes));
        guard({}, *event, [&] { caller<Function>::call(function, *event); });
    }
};

/* Any other callback. Belongs to the C timer, whose release deletes it: once, and never while
 * it runs. */
template <class Function>
struct task {
    Function function;
    core *owner;

    struct deleter {
        void operator()(task *self) const noexcept {
            if constexpr (spare_blocks::fits<task>) {
                core &shared = *self->owner;
                self->~task();
                if (spare_blocks *spares = shared.local().spares) {
                    spares->give(self, sizeof(task));
                } else {
                    ::operator delete(self);
                }
            } else {
                delete self;
            }
        }
    };

    template <class Source>
    TICKPOOL_ABI static task *make(Source &&function, core *owner, spare_blocks *spares,
                                   error_sink error) {
        if constexpr (spare_blocks::fits<task> &&
                      std::is_nothrow_constructible_v<Function, Source>) {
            if (void *memory = spares != nullptr ? spares->take(sizeof(task)) : nullptr) {
                return ::new (memory) task{std::forward<Source>(function), owner};
            }
        }
        return error.make<task>(std::forward<Source>(function), owner);
    }

    TICKPOOL_ABI static void run(void *arg, const tick_event *event) {
        task &self = *static_cast<task *>(arg);
        guard(self.owner->on_exception, *event,
              [&] { caller<Function>::call(self.function, *event); });
    }

    static void release(void *arg, tick_end /*why*/) {
        deleter()(static_cast<task *>(arg));
    }
};

/* In the standard library a negative timeout does not wait; in tickpool.h it has no limit. */
constexpr tick_ns timeout_ns(duration timeout) noexcept {
    return timeout.ns() < 0 ? 0 : timeout.ns();
}

/* Whether a change to a timer was made. */
TICKPOOL_ABI inline bool applied(int result, const char *what, error_sink error) {
    return result != -ENOENT && result != -EALREADY && result != -ECANCELED &&
           error.check(result, what);
}

} // namespace detail

/* ---- Timers ---- */

/* Owns a timer. Destroying this object, or assigning to it, cancels the timer and waits until its
 * callback has returned and its captures are destroyed. So hold no lock that either of those takes.
 * If the timer's own callback destroys the object, there is no wait, and the captures last until
 * the callback returns. An empty timer, or one that has outlived its service, acts as an ended one.
 */
class [[nodiscard]] timer {
public:
    timer() noexcept = default;
    timer(const timer &) = delete;
    timer &operator=(const timer &) = delete;

    timer(timer &&other) noexcept
        : core_(std::move(other.core_)), handle_(std::exchange(other.handle_, {})),
          flags_(other.flags_) {
    }

    timer &operator=(timer &&other) noexcept {
        if (this != &other) {
            timer incoming(std::move(other)); /* Our captures may own `other`. */
            end();                            /* Our callback may be reading *this. */
            core_ = std::move(incoming.core_);
            handle_ = incoming.handle_;
            flags_ = incoming.flags_;
        }
        return *this;
    }

    ~timer() {
        end();
    }

    /* Lets the timer go on unowned, until it ends or the service is destroyed. */
    void detach() noexcept {
        core_ = {};
        handle_ = {};
    }

    bool cancel() const noexcept {
        return core_ && tick_cancel(pin().service(), handle_);
    }

    /* False if the callback is still running: after `timeout`, or because it is the caller. */
    bool cancel_wait(duration timeout = never) const noexcept {
        return !core_ || tick_cancel_wait(pin().service(), handle_, detail::timeout_ns(timeout),
                                          nullptr) == 0;
    }

    bool disarm() const noexcept {
        return core_ && tick_disarm(pin().service(), handle_);
    }

    /* False if the callback is still running: after `timeout`, or because it is the caller. */
    bool disarm_wait(duration timeout = never) const noexcept {
        return !core_ || tick_disarm_wait(pin().service(), handle_, detail::timeout_ns(timeout),
                                          nullptr) == 0;
    }

    /* Waits for the timer to end, without cancelling it. False after `timeout`, or if the caller is
     * its callback. */
    bool wait(duration timeout = never) const noexcept {
        return !core_ || tick_wait(pin().service(), handle_, detail::timeout_ns(timeout)) == 0;
    }

    /* These four return false where the C function gives -ENOENT, -ECANCELED or -EALREADY. */
    TICKPOOL_ABI bool trigger(error_sink error = {}) const {
        return core_ &&
               detail::applied(tick_trigger(core_->service, handle_), "tick_trigger", error);
    }

    TICKPOOL_ABI bool reset(duration delay, error_sink error = {}) const {
        return core_ && detail::applied(tick_reset(core_->service, handle_, delay.ns()),
                                        "tick_reset", error);
    }

    TICKPOOL_ABI bool reset_at(instant deadline, unsigned conditions = 0,
                               error_sink error = {}) const {
        return core_ && detail::applied(tick_reset_at(core_->service, handle_,
                                                      core_->resolve(deadline, flags_), conditions),
                                        "tick_reset_at", error);
    }

    TICKPOOL_ABI bool set_period(duration period, error_sink error = {}) const {
        return core_ && detail::applied(tick_set_period(core_->service, handle_, period.ns()),
                                        "tick_set_period", error);
    }

    [[nodiscard]] bool is_pending() const noexcept {
        return core_ && tick_is_pending(core_->service, handle_, nullptr);
    }

    /* Returns nothing if the timer has ended. In `spec`, the callback, argument and release are
     * this header's own, so they cannot be used to start another timer. */
    [[nodiscard]] std::optional<tick_info> inspect() const noexcept {
        tick_info info;
        if (tick_inspect(core_.service(), handle_, &info) != 0) {
            return std::nullopt;
        }
        return info;
    }

    [[nodiscard]] tick_timer native_handle() const noexcept {
        return handle_;
    }

private:
    friend class service;
    friend class group;
    friend class parent_ref;

    timer(detail::ref_ptr core, tick_timer handle, std::uint64_t flags) noexcept
        : core_(std::move(core)), handle_(handle), flags_(flags) {
    }

    /* Keeps the service through a call in which captures that own *this may be destroyed. */
    [[nodiscard]] detail::ref_ptr pin() const noexcept {
        return core_;
    }

    /* cancel_wait with no pin, for callers that need *this afterwards anyway. */
    void end() const noexcept {
        if (core_) {
            (void)tick_cancel_wait(core_->service, handle_, TICK_NEVER, nullptr);
        }
    }

    detail::ref_ptr core_;
    tick_timer handle_{};
    std::uint64_t flags_ = 0; /* As it was started. */
};

/* Owns a group, from service::make_group. Destroying it, or assigning to it, ends its descendants,
 * detached or not, and waits for their callbacks and captures, unless one of those is the caller.
 * A reset gives it a deadline, at which they end too. */
class [[nodiscard]] group : public timer {
public:
    group() noexcept = default;

    /* Waits until the group has no descendant; it lives on. False after `timeout`, or if the caller
     * is a descendant. To wait for the group's own end, call timer::wait. */
    bool wait(duration timeout = never) const noexcept {
        return !core_ ||
               tick_group_wait(pin().service(), handle_, detail::timeout_ns(timeout)) == 0;
    }

private:
    friend class service;

    explicit group(timer &&made) noexcept : timer(std::move(made)) {
    }
};

/* Names a parent without owning it: a group, a timer that has TICK_GROUP, or the handle of either.
 * A start under one that has ended, or under an empty object, fails with ENOENT. */
class parent_ref {
public:
    constexpr parent_ref() noexcept = default;

    constexpr parent_ref(tick_timer handle) noexcept : handle_(handle) {
    }

    parent_ref(const timer &parent) noexcept
        : handle_(parent.handle_), service_(parent.core_.service()), is_empty_(!parent.core_) {
    }

private:
    friend class service;

    /* The errors that its handle alone would not show. */
    [[nodiscard]] constexpr int status(const tick_service *child) const noexcept {
        if (is_empty_) {
            return -ENOENT;
        }
        return service_ == nullptr || service_ == child ? 0 : -EINVAL;
    }

    tick_timer handle_{};
    const tick_service *service_ = nullptr;
    bool is_empty_ = false;
};

/* A timer's settings, as in tick_spec. Do not set TICK_ABSOLUTE: pass a time point instead. */
struct options {
    duration period{}, jitter{}, leeway{};
    std::uint64_t lane = 0;
    std::uint64_t flags = 0;
    parent_ref parent{};
};

#ifdef TICKPOOL_COROUTINES

/* ---- Coroutines ---- */

enum class sleep_result {
    elapsed,   /* The time came. */
    cancelled, /* The stop_token was stopped first. */
    stopped,   /* The service was stopped first. */
    failed,    /* It did not start; the std::error_code that was passed says why. */
};

namespace detail {

#ifdef __cpp_lib_jthread
using std::stop_callback;
using std::stop_token;
#else
/* Where the standard library has no stop_token, as libc++ before 20, a sleep's token is `{}`. */
struct stop_token {};

template <class Function>
struct stop_callback {
    stop_callback(stop_token /*token*/, Function /*function*/) noexcept {
    }
};
#endif

/* A coroutine that this thread has resumed from a sleep that met a stop, and that has not suspended
 * since. A loop that ignores the stop nests these, which is how its turns are counted. */
class stopped_sleep {
public:
    explicit stopped_sleep(const void *coroutine) noexcept
        : coroutine_(coroutine), outer_(std::exchange(innermost, this)) {
    }

    stopped_sleep(const stopped_sleep &) = delete;
    stopped_sleep &operator=(const stopped_sleep &) = delete;

    ~stopped_sleep() {
        innermost = outer_;
    }

    /* How many there are on this thread: of that coroutine, or of any if it is null. */
    static unsigned count(const void *coroutine) noexcept {
        unsigned found = 0;
        for (const stopped_sleep *each = innermost; each != nullptr; each = each->outer_) {
            found += coroutine == nullptr || each->coroutine_ == coroutine ? 1 : 0;
        }
        return found;
    }

private:
    static inline thread_local const stopped_sleep *innermost = nullptr;

    const void *coroutine_;
    const stopped_sleep *outer_;
};

} // namespace detail

class service;

#ifndef __cpp_lib_jthread
inline namespace without_token { /* The layout differs, so the symbols must. */
#endif

/* What service::sleep_for and sleep_until return. Await it once, from a coroutine of any type.
 *
 * The coroutine is resumed exactly once. If the time came or the token was stopped, it goes on as a
 * callback in its lane, never inside request_stop. At a stop it goes on in no lane, inside that
 * call; if the service had stopped before, or the sleep fails, it goes on at once.
 * So that a loop cannot spin for ever on a stopped service, after three `stopped` results in a row
 * the next sleep throws ECANCELED, even if given an error code; without exceptions it stays
 * suspended. Destroying a suspended coroutine ends its sleep, but must not race with its
 * resumption. */
class [[nodiscard]] sleep_awaiter {
public:
    /* Only before it is awaited. */
    sleep_awaiter(sleep_awaiter &&other) noexcept
        : sleep_awaiter(std::move(other.core_), other.when_, other.flags_, std::move(other.token_),
                        other.lane_, other.error_) {
    }

    ~sleep_awaiter() {
        if (take_coroutine()) {
            (void)tick_cancel_wait(core_.service(), handle_, TICK_NEVER, nullptr);
        }
    }

    [[nodiscard]] bool await_ready() const noexcept {
        return false;
    }

    TICKPOOL_ABI bool await_suspend(std::coroutine_handle<> coroutine) {
        const int status = start(coroutine);
        if (status == -ECANCELED) {
            resume_stopped(coroutine);
        }
        return status == 0 || status == -ECANCELED;
    }

    TICKPOOL_USE_RESULT TICKPOOL_ABI sleep_result await_resume() {
        on_stop_.reset();
        if (status_ == -ECANCELED) {
            return sleep_result::stopped;
        }
        if (status_ == stop_ignored) {
            error_sink().check(-ECANCELED, "tickpool::sleep_awaiter");
        }
        if (!error_.check(status_, "tick_schedule")) {
            return sleep_result::failed;
        }
        return cancelled_ ? sleep_result::cancelled : sleep_result::elapsed;
    }

private:
    friend class ::tickpool::service;

    static constexpr int stop_ignored = 1; /* A status that is no result of tick_schedule. */

    /* The second is for a loop whose sleeps are each in a new coroutine, and the third for one that
     * also catches the exception. */
    static constexpr unsigned stops_in_a_row = 3, stops_before_throwing = 32, stops_most = 64;

    /* Makes the timer due now, so that the coroutine goes on in its lane. */
    struct canceller {
        sleep_awaiter *self;

        void operator()() const noexcept {
            const std::lock_guard lock(self->mutex_);
            self->cancelled_ =
                self->handle_.id == 0 || tick_reset(self->core_.service(), self->handle_, 0) == 0;
        }
    };

    sleep_awaiter(detail::ref_ptr core, tick_ns when, std::uint64_t flags, detail::stop_token token,
                  std::uint64_t lane, error_sink error) noexcept
        : core_(std::move(core)), when_(when), flags_(flags), lane_(lane), token_(std::move(token)),
          error_(error) {
    }

    /* The timer may fire at once, and *this go with the coroutine: that waits for the lock. */
    TICKPOOL_ABI int start(std::coroutine_handle<> coroutine) noexcept {
        on_stop_.emplace(token_, canceller{this});
        const std::lock_guard lock(mutex_);
        tick_spec spec{};
        spec.callback = fire;
        spec.arg = this;
        spec.release = release;
        spec.when = cancelled_ ? 0 : when_;
        spec.flags = cancelled_ ? 0 : flags_;
        spec.lane = lane_;
        status_ = tick_schedule(core_.service(), &spec, &handle_);
        coroutine_ = status_ == 0 ? coroutine : nullptr;
        return status_;
    }

    /* *this may go with the coroutine. One that is left suspended does not keep the service. */
    TICKPOOL_ABI void resume_stopped(std::coroutine_handle<> coroutine) {
        const unsigned all = detail::stopped_sleep::count(nullptr);
        const bool is_ignored = all >= stops_before_throwing ||
                                detail::stopped_sleep::count(coroutine.address()) >= stops_in_a_row;
#ifdef __cpp_exceptions
        const bool goes_on = all < stops_most;
#else
        const bool goes_on = !is_ignored;
#endif
        on_stop_.reset();
        status_ = is_ignored ? stop_ignored : -ECANCELED;
        if (goes_on) {
            const detail::ref_ptr core = core_;
            const detail::stopped_sleep record(coroutine.address());
            detail::guard(core->on_exception, tick_event{core.service(), handle_, 0, 0}, coroutine);
        } else {
            core_ = {};
        }
    }

    /* Gives the suspended coroutine to one caller, once await_suspend and the canceller are done.
     */
    std::coroutine_handle<> take_coroutine() noexcept {
        on_stop_.reset();
        const std::lock_guard lock(mutex_);
        return std::exchange(coroutine_, nullptr);
    }

    TICKPOOL_ABI static void fire(void *arg, const tick_event *event) {
        sleep_awaiter &self = *static_cast<sleep_awaiter *>(arg);
        if (const std::coroutine_handle<> coroutine = self.take_coroutine()) {
            detail::guard(self.core_->on_exception, *event, coroutine);
        }
        just_fired = arg;
    }

    /* After a firing `arg` is gone. `why` alone does not show that, since whoever finds the handle
     * can cancel the timer while it runs. */
    TICKPOOL_ABI static void release(void *arg, tick_end why) {
        if (std::exchange(just_fired, nullptr) == arg || why == TICK_END_FIRED) {
            return;
        }
        sleep_awaiter &self = *static_cast<sleep_awaiter *>(arg);
        const std::coroutine_handle<> coroutine = self.take_coroutine();
        if (coroutine && why == TICK_END_STOPPED) {
            self.resume_stopped(coroutine);
        } else if (coroutine) {
            self.cancelled_ = true;
            const tick_event event{self.core_.service(), self.handle_, 0, 0};
            detail::guard(self.core_->on_exception, event, coroutine);
        }
    }

    /* From a callback to the release that follows it on the same thread. */
    static inline thread_local const void *just_fired = nullptr;

    detail::ref_ptr core_;
    tick_ns when_;
    std::uint64_t flags_, lane_;
    detail::stop_token token_;
    error_sink error_;
    std::optional<detail::stop_callback<canceller>> on_stop_;

    std::mutex mutex_; /* Guards the rest, until the coroutine is taken. */
    std::coroutine_handle<> coroutine_;
    tick_timer handle_{};
    int status_ = 0;
    bool cancelled_ = false;
};

#ifndef __cpp_lib_jthread
}
#endif

#endif

/* ---- The service ---- */

/* Owns a service. Destroying it calls finish: that ends every timer, and waits for running
 * callbacks and accepted posts, unless the caller is a callback. The service's threads and memory
 * are freed once no timer object refers to it.
 *
 * A callback is any callable, move-only or not, that takes nothing or a `const tick_event &`.
 * It can start before the call that made its timer returns. So if it uses the timer object, make
 * that with `disarmed` and then reset it. A start that sets an error code gives an empty timer. */
class service {
public:
    /* If this sets an error code, the object is empty: its calls that can fail give EINVAL. */
    TICKPOOL_ABI explicit service(const tick_config &config = {},
                                  exception_handler on_exception = {}, error_sink error = {}) {
        std::unique_ptr<detail::core> core(error.make<detail::core>(std::move(on_exception)));
        if (core &&
            error.check(tick_service_create(&config, &core->service), "tick_service_create")) {
            core->on_steady_clock = detail::reads_steady_clock(config);
            core_ = core.release();
        }
    }

    service(const service &) = delete;
    service &operator=(const service &) = delete;

    ~service() {
        if (core_ != nullptr) {
            finish();
            detail::ref_ptr::disown(core_);
        }
    }

    template <class Function>
    TICKPOOL_ABI timer after(duration delay, Function &&function, const options &how = {},
                             error_sink error = {}) const {
        return start(delay.ns(), 0, std::forward<Function>(function), how, error);
    }

    template <class Function>
    TICKPOOL_ABI timer at(instant deadline, Function &&function, const options &how = {},
                          error_sink error = {}) const {
        return start(resolve(deadline, deadline.flags() | how.flags), deadline.flags(),
                     std::forward<Function>(function), how, error);
    }

    template <class Function>
    TICKPOOL_ABI timer every(duration period, Function &&function, options how = {},
                             error_sink error = {}) const {
        if (!error.check(period.ns() > 0 ? 0 : -EINVAL, "tickpool::service::every")) {
            return {};
        }
        how.period = period;
        return after(period, std::forward<Function>(function), how, error);
    }

    /* A reusable timer that waits for its first reset. */
    template <class Function>
    TICKPOOL_ABI timer disarmed(Function &&function, const options &how = {},
                                error_sink error = {}) const {
        return start(0, TICK_DISARMED, std::forward<Function>(function), how, error);
    }

    /* Work for the pool, now, which nobody owns. To own it, give `after` 0 and TICK_POSTED. */
    template <class Function>
    TICKPOOL_ABI void post(Function &&function, const options &how = {},
                           error_sink error = {}) const {
        start(0, TICK_POSTED, std::forward<Function>(function), how, error).detach();
    }

    TICKPOOL_ABI group make_group(parent_ref parent = {}, error_sink error = {}) const {
        tick_timer handle;
        if (!error.check(parent.status(native_handle()), "tickpool::parent_ref") ||
            !error.check(tick_group(native_handle(), parent.handle_, nullptr, nullptr, &handle),
                         "tick_group")) {
            return {};
        }
        return group(timer(pin(), handle, TICK_GROUP));
    }

#ifdef TICKPOOL_COROUTINES
    /* The delay counts from the co_await. As in the standard library, a negative one is 0.
     * `token` is a std::stop_token. */
    sleep_awaiter sleep_for(duration delay, detail::stop_token token = {}, std::uint64_t lane = 0,
                            error_sink error = {}) const noexcept {
        return {pin(), detail::timeout_ns(delay), 0, std::move(token), lane, error};
    }

    sleep_awaiter sleep_until(instant deadline, detail::stop_token token = {},
                              std::uint64_t lane = 0, error_sink error = {}) const noexcept {
        const std::uint64_t flags = deadline.flags();
        return {pin(), resolve(deadline, flags), flags, std::move(token), lane, error};
    }
#endif

    /* Waits for the posts, and for what is due by `until`. False after `timeout`, or at a stop. */
    TICKPOOL_ABI bool drain(instant until, duration timeout = never, error_sink error = {}) const {
        const int result =
            tick_service_drain(pin().service(), resolve(until, 0), detail::timeout_ns(timeout));
        return result != -ETIMEDOUT && result != -ECANCELED &&
               error.check(result, "tick_service_drain");
    }

    /* False if callbacks are still running: after `timeout`, or because one is the caller. */
    bool stop(duration timeout = never) const noexcept {
        return core_ == nullptr ||
               tick_service_stop(pin().service(), detail::timeout_ns(timeout)) == 0;
    }

    /* Like stop, but it also runs the posts that were accepted. */
    bool finish(duration timeout = never) const noexcept {
        return core_ == nullptr ||
               tick_service_finish(pin().service(), detail::timeout_ns(timeout)) == 0;
    }

    [[nodiscard]] bool is_stopped() const noexcept {
        return tick_service_is_stopped(native_handle());
    }

    [[nodiscard]] time_point now() const noexcept {
        return time_point(std::chrono::nanoseconds(tick_now(native_handle())));
    }

    /* Now plus `delay`, saturating. A negative delay gives an instant that has just passed. */
    [[nodiscard]] time_point deadline(duration delay) const noexcept {
        return time_point(std::chrono::nanoseconds(tick_deadline(native_handle(), delay.ns())));
    }

    [[nodiscard]] wall_time_point wall_now() const noexcept {
        return wall_time_point(std::chrono::nanoseconds(tick_wall_now(native_handle())));
    }

    /* For TICK_DRIVER_MANUAL. */
    TICKPOOL_ABI void set_wall_clock(wall_time_point point, error_sink error = {}) const {
        error.check(tick_set_wall_clock(native_handle(), point.time_since_epoch().count()),
                    "tick_set_wall_clock");
    }

    TICKPOOL_ABI int poll(std::size_t limit = 0, error_sink error = {}) const {
        const int count = tick_poll(pin().service(), limit);
        return error.check(count, "tick_poll") ? count : 0;
    }

    TICKPOOL_ABI int advance(duration length, error_sink error = {}) const {
        const int count = tick_advance(pin().service(), length.ns());
        return error.check(count, "tick_advance") ? count : 0;
    }

    [[nodiscard]] TICKPOOL_ABI tick_stats stats(error_sink error = {}) const {
        tick_stats result{};
        error.check(tick_get_stats(native_handle(), &result), "tick_get_stats");
        return result;
    }

    /* Calls `visit` with each timer's `const tick_info &`, until it returns false, if it returns
     * anything. What it throws ends the visits and is thrown from here. */
    template <class Visitor>
    TICKPOOL_ABI void for_each(Visitor &&visit, error_sink error = {}) const {
        std::exception_ptr thrown;
        auto step = [&](const tick_info &info) {
            bool more = true;
            thrown = detail::capture([&] {
                if constexpr (std::is_void_v<std::invoke_result_t<Visitor &, const tick_info &>>) {
                    std::invoke(visit, info);
                } else {
                    more = static_cast<bool>(std::invoke(visit, info));
                }
            });
            return more && !thrown;
        };
        const auto call = [](void *context, const tick_info *info) {
            return (*static_cast<decltype(step) *>(context))(*info);
        };
        error.check(tick_for_each(pin().service(), call, &step), "tick_for_each");
        if (thrown) {
            std::rethrow_exception(thrown);
        }
    }

    /* The service, for the functions of tickpool.h that have no counterpart here. */
    [[nodiscard]] tick_service *native_handle() const noexcept {
        return core_ != nullptr ? core_->service : nullptr;
    }

private:
    template <class Function>
    TICKPOOL_ABI timer start(tick_ns when, std::uint64_t flags, Function &&function,
                             const options &how, error_sink error) const {
        const bool is_valid = core_ != nullptr && !(how.flags & TICK_ABSOLUTE);
        if (!error.check(is_valid ? how.parent.status(core_->service) : -EINVAL,
                         "tickpool::service")) {
            return {};
        }
        const auto [home, spares] = core_->local();
        detail::ref_ptr core(core_, home);
        using packed = detail::packed<std::decay_t<Function>>;
        using task = detail::task<std::decay_t<Function>>;
        std::unique_ptr<task, typename task::deleter> owned;
        tick_callback callback = task::run;
        void *arg = nullptr;
        if (!packed::fits || !packed::suits(how.period, how.flags | flags, *core_)) {
            owned.reset(task::make(std::forward<Function>(function), core_, spares, error));
            arg = owned.get();
            if (!owned) {
                return {};
            }
        } else if constexpr (packed::fits) {
            callback = packed::run;
            arg = packed::pack(std::forward<Function>(function));
        }

        tick_spec spec{}; /* Filled in at once, or GCC clears it all with a slow `rep stos`. */
        spec.callback = callback;
        spec.arg = arg;
        spec.release = owned ? task::release : nullptr;
        spec.when = when;
        spec.period = how.period.ns();
        spec.jitter = how.jitter.ns();
        spec.leeway = how.leeway.ns();
        spec.lane = how.lane;
        spec.flags = how.flags | flags;
        spec.parent = how.parent.handle_;
        tick_timer handle;
        if (!error.check(tick_schedule(core->service, &spec, &handle), "tick_schedule")) {
            return {};
        }
        (void)owned.release();
        return {std::move(core), handle, spec.flags};
    }

    [[nodiscard]] tick_ns resolve(instant point, std::uint64_t flags) const noexcept {
        return core_ != nullptr ? core_->resolve(point, flags) : 0;
    }

    /* Keeps the service through a call in which a callback may destroy *this. */
    [[nodiscard]] detail::ref_ptr pin() const noexcept {
        return {core_, core_ != nullptr ? core_->local().home : nullptr};
    }

    detail::core *core_ = nullptr;
};

} // namespace v2
} // namespace tickpool

#undef TICKPOOL_ABI
#undef TICKPOOL_ASAN
#undef TICKPOOL_USE_RESULT
#pragma pop_macro("max")
#pragma pop_macro("min")

#endif
