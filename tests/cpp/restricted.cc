/* The header without exceptions or RTTI, and after the macros of <windows.h>. This is linked with
 * files that have exceptions, and each kind must keep its own behaviour. */
#undef NDEBUG
#include <cassert>
#include <cstddef> /* libstdc++'s first header removes the macros. */

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#include <tickpool.hpp>
static_assert(min(1, 2) == 1 && max(1, 2) == 2, "the header leaves the macros as they were");
#undef min
#undef max

#include "tests/cpp/restricted.hpp"
#include "tests/cpp/support.hpp"

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "compile this with -fno-exceptions and -fno-rtti"
#endif

void restricted::fail_with_codes() {
    std::error_code code;
    const auto failed = [&](int expected) { return std::exchange(code, {}).value() == expected; };
    tick_config config = manual_clock();
    config.max_timers = 1;
    const tickpool::service timers(config, {}, code);
    int fired = 0;
    const std::function<void()> count = [&] { fired++; };
    assert(!timers.every(0s, count, {}, code).is_pending() && failed(EINVAL));
    const auto only = timers.after(1s, count, {}, code);
    assert(only.is_pending() && !code);
    assert(!timers.at(timers.now(), count, {}, code).is_pending() && failed(EAGAIN));
    assert(!timers.disarmed(count, {}, code).reset(1s) && failed(EAGAIN));
    timers.post(count, {}, code);
    assert(failed(EAGAIN) && !timers.make_group({}, code).inspect() && failed(EAGAIN));
    assert(!timers.drain(timers.now(), 0s, code) && failed(ENOTSUP));
    timers.set_wall_clock(tickpool::wall_time_point(-1s), code);
    assert(failed(EINVAL));
    assert(!only.reset(-1s, code) && failed(EINVAL));
    assert(!only.reset_at({}, TICK_IF_EARLIER | TICK_IF_LATER, code) && failed(EINVAL));
    assert(!only.set_period(-1s, code) && failed(EINVAL));
    assert(tickpool::service().poll(0, code) == 0 && failed(ENOTSUP));
    assert(timers.advance(-1s, code) == 0 && code.value() == EINVAL);
    assert(timers.advance(1s, code) == 1 && fired == 1 && !code);
    assert(!only.reset(1s, code) && !code); /* Losing a race is no failure. */
}

void restricted::use_a_service_that_could_not_be_made() {
    std::error_code code;
    tick_config config{};
    config.reserved[0] = 1;
    const tickpool::service timers(config, {}, code);
    assert(code == std::errc::invalid_argument && timers.native_handle() == nullptr);
    const auto timer = timers.at(
        std::chrono::steady_clock::now(), [] {}, {}, code);
    assert(code.value() == EINVAL && !timer.is_pending());
    timers.for_each([](const tick_info &) {}, code);
    assert(code.value() == EINVAL);
    assert(timers.stats(code).live == 0 && code.value() == EINVAL && timers.stop());
}

void restricted::fail_without_a_code() {
    const tickpool::service timers(manual_clock());
    timers.after(1s, std::function<void()>([] {})).reset(-1s);
}
