/* Conversions from std::chrono, and the calls that take them. */
#include <limits>
#include <vector>

#include "tests/cpp/support.hpp"

namespace {

template <class Period, class Rep>
constexpr tick_ns ns(Rep count) {
    return tickpool::duration(std::chrono::duration<Rep, Period>(count)).ns();
}

using second = std::ratio<1>;
using third = std::ratio<1, 3>;

/* An overflow in any of these would not compile. */
static_assert(TICK_MS(UINT64_MAX) == TICK_NEVER && TICK_S(INT64_MAX) == TICK_NEVER);
static_assert(TICK_S(INT64_MIN) == INT64_MIN && TICK_US(-3) == -3000 && TICK_MS(2U) == 2'000'000);
static_assert(TICK_S(0.3) == 300'000'000 && TICK_MS(-1.5F) == -1'500'000 && TICK_US(0.25L) == 250);
static_assert(TICK_S(1e30) == TICK_NEVER && TICK_S(-1e30) == INT64_MIN);
static_assert([](int count) { return TICK_US(count++) == 1000 && count == 2; }(1));

static_assert(ns<std::milli>(3) == TICK_MS(3));
static_assert(ns<std::pico>(0) == 0);
static_assert(ns<std::pico>(1) == 1);
static_assert(ns<std::pico>(1000) == 1);
static_assert(ns<std::pico>(1001) == 2);
static_assert(ns<std::pico>(UINT64_MAX) == UINT64_MAX / 1000 + 1);
static_assert(ns<third>(1) == 333'333'334);
static_assert(ns<third>(INT64_C(27'000'000'000)) == TICK_S(INT64_C(9'000'000'000)));
static_assert(ns<third>(INT64_MAX) == TICK_NEVER);
static_assert(ns<std::nano>(INT64_MAX - 1) == INT64_MAX - 1);
static_assert(ns<std::nano>(UINT64_MAX) == TICK_NEVER);
static_assert(ns<second>(INT64_C(9'223'372'036)) == TICK_S(INT64_C(9'223'372'036)));
static_assert(ns<second>(INT64_C(9'223'372'037)) == TICK_NEVER);
static_assert(ns<second>(INT64_MIN) == -1);
static_assert(ns<std::pico>(-1) == -1);
static_assert(ns<second>(1.5F) == TICK_MS(1500));
static_assert(ns<second>(1e-30) == 1);
static_assert(ns<second>(1e300) == TICK_NEVER);
static_assert(ns<second>(std::numeric_limits<double>::infinity()) == TICK_NEVER);

} // namespace

Test(time, a_fraction_of_a_nanosecond_rounds_up) {
    const tickpool::service timers(manual_clock());
    const auto timer = timers.after(2.25ns, [] {});
    cr_assert_eq(timers.advance(2ns), 0);
    cr_assert_eq(timers.advance(1ns), 1);
}

Test(time, the_longest_duration_never_fires) {
    const tickpool::service timers(manual_clock());
    timers.advance(1s);
    const auto delayed = timers.after(std::chrono::hours::max(), [] {});
    const auto dated = timers.at(timers.deadline(std::chrono::hours::max()), [] {});
    cr_assert_eq(timers.advance(24h * 365 * 200), 0);
    cr_assert(delayed.is_pending() && dated.is_pending());
}

Test(time, a_spent_budget_is_due_at_once) {
    const tickpool::service timers(manual_clock());
    const auto timer = timers.at(timers.deadline(-1h), [] {});
    cr_assert_eq(timers.advance(0s), 1);
}

Test(time, a_steady_point_is_exact_on_the_default_clock) {
    const tickpool::service timers;
    const auto point = std::chrono::steady_clock::now() + 1h;
    const auto timer = timers.at(point, [] {});
    tick_ns deadline = 0;
    cr_assert(tick_is_pending(timers.native_handle(), timer.native_handle(), &deadline));
    cr_assert_eq(deadline, tickpool::duration(point.time_since_epoch()).ns());
    cr_assert(!timer.reset_at(point, TICK_IF_LATER) && timer.reset_at(point + 1ns, TICK_IF_LATER));
}

Test(time, a_steady_point_keeps_its_distance_on_another_clock) {
    using steady = std::chrono::steady_clock;
    using hour_point = std::chrono::time_point<steady, std::chrono::hours>;
    const tickpool::service timers(manual_clock());
    timers.advance(24h * 365);
    const auto past = timers.at(hour_point::min(), [] {});
    const auto last = timers.at(hour_point::max(), [] {});
    const auto moved = timers.disarmed([] {});
    cr_assert(moved.reset_at(steady::now() + 1h));
    cr_assert(timers.advance(0s) == 1 && timers.advance(58min) == 0 && timers.advance(2min) == 1);
    cr_assert(timers.advance(tickpool::never) == 0 && last.is_pending());
}

Test(time, bad_times_throw_and_change_nothing) {
    const tickpool::service timers(manual_clock());
    const auto nothing = [] {};
    const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
    tickpool::options absolute;
    absolute.flags = TICK_ABSOLUTE;
    const auto timer = timers.after(1s, nothing);
    cr_assert_eq(error_of([&] { return timers.after(-0.1ns, nothing); }), EINVAL);
    cr_assert_eq(error_of([&] { return timers.after(nan, nothing); }), EINVAL);
    cr_assert_eq(error_of([&] { return timers.after(1s, nothing, absolute); }), EINVAL);
    cr_assert_eq(error_of([&] { return timers.every(0s, nothing); }), EINVAL);
    cr_assert_eq(error_of([&] { return timer.reset(-1s); }), EINVAL);
    cr_assert_eq(error_of([&] { return timer.set_period(-1s); }), EINVAL);
    cr_assert_eq(timers.stats().scheduled, 1U);
    cr_assert_eq(timers.advance(1s), 1);
}

Test(time, periods_and_resets_reach_the_timer) {
    const tickpool::service timers(manual_clock());
    std::vector<tick_ns> seen;
    const auto timer = timers.every(10ns, [&](const tick_event &e) { seen.push_back(e.deadline); });
    cr_assert(timer.set_period(5ns));
    timers.advance(15ns);
    cr_assert_not(timer.reset_at(timers.now() + 1ns, TICK_IF_LATER));
    cr_assert(timer.reset_at(timers.now() + 1ns, TICK_IF_EARLIER));
    timers.advance(6ns);
    cr_assert(timer.disarm());
    cr_assert_not(timer.reset(1ns));
    cr_assert((seen == std::vector<tick_ns>{10, 15, 16, 21}));
}

Test(time, jitter_reaches_the_timer) {
    const tickpool::service timers(manual_clock());
    tickpool::options spread;
    spread.jitter = 1s;
    const auto nothing = [] {};
    for (int i = 0; i < 100; i++)
        timers.after(0s, nothing, spread).detach();
    const int early = timers.advance(500ms);
    cr_assert(early > 0 && early < 100);
    cr_assert_eq(timers.advance(500ms), 100 - early);
}

Test(time, a_system_point_follows_the_wall_clock) {
    const tickpool::service timers(manual_clock());
    const std::chrono::system_clock::time_point noon(24h * 365 + 12h);
    timers.set_wall_clock(noon - 2h);
    tickpool::timer moved;
    moved = timers.at(noon + 1h, [] {});
    const auto first = timers.at(noon, [] {});
    const auto last = timers.at(std::chrono::system_clock::time_point::max(), [] {});
    timers.set_wall_clock(noon - 5h);
    cr_assert(timers.advance(4h) == 0 && timers.wall_now() == noon - 1h);
    timers.set_wall_clock(noon);
    cr_assert(timers.advance(0s) == 1 && !first.is_pending() && moved.reset_at(noon + 3h));
    timers.set_wall_clock(noon + 3h);
    cr_assert(timers.advance(0s) == 1 && last.is_pending());
    cr_assert_eq(error_of([&] { tickpool::service().set_wall_clock(noon); }), ENOTSUP);
}

Test(time, a_timer_keeps_its_clock_whichever_a_deadline_is_on) {
    const tickpool::service timers(manual_clock());
    timers.set_wall_clock(tickpool::wall_time_point(1000h));
    tickpool::options on_wall;
    on_wall.flags = TICK_WALL_CLOCK | TICK_REUSABLE;
    const auto nothing = [] {};
    const auto plain = timers.disarmed(nothing);
    const auto wall = timers.at(timers.now() + 1h, nothing, on_wall);
    cr_assert_eq(wall.inspect()->deadline, tickpool::duration(1001h).ns());
    cr_assert(plain.reset_at(timers.wall_now() + 2h) && wall.reset_at(timers.now() + 3h));
    cr_assert_eq(plain.inspect()->deadline, tickpool::duration(2h).ns());
    cr_assert_eq(wall.inspect()->deadline, tickpool::duration(1003h).ns());
    cr_assert(wall.reset_at(tickpool::time_point::max() - 1ns));
    cr_assert_eq(wall.inspect()->deadline, TICK_NEVER);
    cr_assert(wall.reset_at(tickpool::time_point::min()) && timers.advance(0s) == 1);
}
