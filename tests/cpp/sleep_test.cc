/* Coroutines that sleep, and every way in which a sleep ends. */
#include <stdexcept>
#include <tuple>
#include <vector>

#include "tests/cpp/support.hpp"

using tickpool::sleep_result;
using results = std::vector<sleep_result>;

namespace {

/* Starts at once and frees itself. What it throws goes to whoever resumed it, and leaves it for
 * its caller to destroy. */
struct eager {
    struct promise_type {
        eager get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
            throw;
        }
    };
    std::coroutine_handle<> frame;
};

/* Moves the awaiter first, as the await_transform of many task types does. */
template <class Awaiter, class Function>
eager then(Awaiter sleep, Function function) {
    function(co_await sleep);
}

template <class Awaiter>
eager record(Awaiter sleep, results &seen) {
    return then(std::move(sleep), [&seen](sleep_result result) { seen.push_back(result); });
}

/* A sleep whose coroutine has run to its end by the time that await_suspend returns. */
struct overtaken {
    tickpool::sleep_awaiter sleep;
    const tickpool::service &timers;

    bool await_ready() {
        return sleep.await_ready();
    }
    bool await_suspend(std::coroutine_handle<> coroutine) {
        const tickpool::service &service = timers;
        return sleep.await_suspend(coroutine) && service.advance(0s) == 1;
    }
    sleep_result await_resume() {
        return sleep.await_resume();
    }
};

eager sleep_again_and_again(const tickpool::service &timers, std::stop_token token) {
    for (auto last = sleep_result::elapsed; last == sleep_result::elapsed;)
        last = co_await timers.sleep_for(1s, token, 7);
}

eager sleep_and_catch(const tickpool::service &timers, std::error_code &thrown) {
    try {
        std::ignore = co_await timers.sleep_for(1s);
    } catch (const std::system_error &error) {
        thrown = error.code();
    }
}

eager ignore_the_stop(const tickpool::service &timers, results &seen, std::error_code &thrown) {
    try {
        for (std::error_code unheeded;;)
            seen.push_back(co_await timers.sleep_for(100ms, {}, 0, unheeded));
    } catch (const std::system_error &error) {
        thrown = error.code();
    }
}

eager ignore_the_exception_too(const tickpool::service &timers, int &turns) {
    for (;; turns++) {
        try {
            std::ignore = co_await timers.sleep_for(100ms);
        } catch (const std::system_error &) {
        }
    }
}

/* Each turn is a new coroutine, at a new address. */
eager sleep_and_hand_on(const tickpool::service &timers, int &turns) {
    try {
        if (co_await timers.sleep_for(100ms) == sleep_result::stopped)
            sleep_and_hand_on(timers, ++turns);
    } catch (const std::system_error &) {
    }
}

} // namespace

TestSuite(sleep, .timeout = 60);

Test(sleep, ends_at_its_deadline) {
    const tickpool::service timers(manual_clock());
    results seen;
    record(timers.sleep_for(-1s), seen);
    record(timers.sleep_for(2s), seen);
    record(timers.sleep_until(timers.now() + 3s), seen);
    record(timers.sleep_until(std::chrono::steady_clock::now() + 1h), seen);
    cr_assert(seen.empty() && timers.advance(0s) == 1);
    cr_assert(timers.advance(2s - 1ns) == 0 && timers.advance(1ns) == 1);
    cr_assert(timers.advance(1s - 1ns) == 0 && timers.advance(1ns) == 1);
    cr_assert(timers.advance(58min) == 0 && timers.advance(2min) == 1);
    cr_assert(seen == results(4, sleep_result::elapsed));
}

Test(sleep, until_a_system_point_follows_the_wall_clock) {
    const tickpool::service timers(manual_clock());
    std::stop_source source;
    results seen;
    record(timers.sleep_until(timers.wall_now() + 1h), seen);
    record(timers.sleep_until(timers.wall_now() + 2h, source.get_token()), seen);
    timers.set_wall_clock(timers.wall_now() + 1h);
    cr_assert(timers.advance(0s) == 1 && source.request_stop() && timers.advance(0s) == 1);
    cr_assert((seen == results{sleep_result::elapsed, sleep_result::cancelled}));
}

Test(sleep, a_stop_request_before_or_during_it_resumes_as_a_callback) {
    const tickpool::service timers(manual_clock());
    std::stop_source source;
    results seen;
    record(timers.sleep_for(tickpool::never, source.get_token()), seen);
    source.request_stop();
    record(timers.sleep_until(timers.now() + 1h, source.get_token()), seen);
    cr_assert(seen.empty() && timers.advance(0s) == 2);
    cr_assert(seen == results(2, sleep_result::cancelled) && timers.stats().live == 0);
}

Test(sleep, the_end_of_the_service_strands_nobody) {
    auto timers = std::make_unique<tickpool::service>();
    const std::stop_source source;
    results seen;
    auto late = timers->sleep_for(1h);
    for (int i = 0; i < 100; i++) {
        then(timers->sleep_for(1h, source.get_token(), i % 3),
             [&, &dying = *timers](sleep_result result) {
                 seen.push_back(result);
                 record(dying.sleep_for(1h), seen);
             });
    }
    timers.reset();
    record(std::move(late), seen);
    cr_assert(seen == results(201, sleep_result::stopped));
}

Test(sleep, waits_for_its_lane_even_when_cancelled) {
    const tickpool::service timers;
    std::atomic<int> stage{0}, resumed{0};
    const auto hold_lane = [&] {
        stage = 1;
        await([&] { return stage == 2; });
    };
    const auto holder = timers.after(0s, hold_lane, {.lane = 7});
    await([&] { return stage == 1; });
    std::stop_source source;
    const auto count = [&](sleep_result) { resumed += stage == 2 ? 1 : 100; };
    then(timers.sleep_for(0s, {}, 7), count);
    then(timers.sleep_for(1h, source.get_token(), 7), count);
    source.request_stop();
    then(timers.sleep_for(1ms, {}, 8), [&](sleep_result) { stage = 2; });
    await([&] { return resumed >= 2; });
    cr_assert_eq(resumed, 2);
}

Test(sleep, allocates_nothing) {
    const tickpool::service timers(manual_clock());
    const std::stop_source source;
    sleep_again_and_again(timers, source.get_token());
    timers.advance(10'000s);
    const std::uint64_t held = timers.stats().memory_bytes;
    const long before = allocations;
    const int resumed = timers.advance(10'000s);
    const long made = allocations - before;
    cr_assert(resumed == 10'000 && made == 0 && timers.stats().memory_bytes == held);
    timers.stop();
}

Test(sleep, may_fire_before_await_suspend_returns) {
    const tickpool::service timers(manual_clock());
    results seen;
    record(overtaken{timers.sleep_for(0s), timers}, seen);
    cr_assert(seen == results{sleep_result::elapsed});
}

/* The alarm is set inside tick_schedule, and holds it there until another thread ends the timer. */
Test(sleep, ending_while_it_is_being_armed_resumes_it_afterwards) {
    static std::atomic<bool> arming{false}, resumed{false}, too_soon{false};
    static tick_service *native;
    tick_config config{};
    config.driver = TICK_DRIVER_ALARM;
    config.alarm.now = [](void *) { return tick_ns{0}; };
    config.alarm.set = [](void *, tick_ns) {
        arming = true;
        await([] { return tick_pending_count(native) == 0; });
        std::this_thread::sleep_for(10ms);
        too_soon = resumed.load();
    };
    const tickpool::service timers(config);
    native = timers.native_handle();
    std::thread stopper([&] { await([&] { return arming && timers.stop(); }); });
    then(timers.sleep_for(0s), [](sleep_result why) { resumed = why == sleep_result::stopped; });
    stopper.join();
    cr_assert(resumed && !too_soon);
}

Test(sleep, resumes_once_when_firing_stop_request_and_service_stop_race) {
    constexpr int rounds = 40, each = 100;
    for (int round = 0; round < rounds; round++) {
        const tickpool::service timers;
        std::vector<std::stop_source> sources(each);
        std::vector<int> resumed(each);
        std::atomic<int> started{0}, finished{0};
        std::thread requester([&] {
            for (int i = 0; i < each; i++) {
                while (started <= i)
                    std::this_thread::yield();
                sources[i].request_stop();
                if (round % 2 == 1 && i == each / 2)
                    timers.stop();
            }
        });
        for (int i = 0; i < each; i++) {
            started++;
            const tickpool::duration delay = i % 4 == 0 ? 1h : i % 3 * 20us;
            then(timers.sleep_for(delay, sources[i].get_token(), i % 2), [&, i](sleep_result why) {
                const bool wrong = (why == sleep_result::elapsed && i % 4 == 0) ||
                                   (why == sleep_result::stopped && round % 2 == 0);
                resumed[i] += wrong ? 100 : 1;
                finished++;
            });
        }
        requester.join();
        await([&] { return finished >= each; });
        timers.stop();
        cr_assert(resumed == std::vector<int>(each, 1));
    }
}

Test(sleep, a_coroutine_may_stop_its_own_token_and_destroy_its_service) {
    static std::atomic<int> freed{0};
    auto *timers = new tickpool::service(
        manual_clock(), [held = std::make_shared<witness>(&freed)](const auto &...) {});
    std::stop_source source;
    then(timers->sleep_for(1s, source.get_token()), [&](sleep_result result) {
        source.request_stop();
        cr_assert(result == sleep_result::elapsed && timers->stats().pending == 0);
        delete timers;
    });
    cr_assert_eq(timers->advance(1h), 1);
    await([] { return freed == 1; });
}

Test(sleep, a_cancel_by_handle_resumes_it_once_whether_or_not_it_is_running) {
    const tickpool::service timers(manual_clock());
    results seen;
    record(timers.sleep_for(1h), seen);
    then(timers.sleep_for(1s), [&](sleep_result result) {
        seen.push_back(result);
        timers.for_each([&](const auto &info) { tick_cancel(timers.native_handle(), info.timer); });
    });
    cr_assert_eq(timers.advance(2h), 1);
    cr_assert((seen == results{sleep_result::elapsed, sleep_result::cancelled}));
}

Test(sleep, destroying_the_coroutine_ends_it) {
    const tickpool::service timers(manual_clock());
    std::stop_source source;
    results seen;
    record(timers.sleep_for(1s, source.get_token()), seen).frame.destroy();
    source.request_stop();
    cr_assert(timers.stats().live == 0 && timers.advance(1s) == 0 && seen.empty());
}

Test(sleep, a_failure_throws_or_sets_the_code_without_suspending) {
    tick_config config = manual_clock();
    config.max_timers = 1;
    const tickpool::service timers(config);
    const auto only = timers.after(1s, [] {});
    std::error_code code, thrown;
    results seen;
    record(timers.sleep_for(1s, {}, 0, code), seen);
    sleep_and_catch(timers, thrown);
    cr_assert(seen == results{sleep_result::failed} && code.value() == EAGAIN && thrown == code);
}

Test(sleep, what_escapes_the_coroutine_goes_to_the_handler) {
    int reports = 0;
    const tickpool::service timers(manual_clock(), [&](const auto &...) { reports++; });
    const auto fail = [](sleep_result) { throw std::runtime_error("escaped"); };
    const eager fired = then(timers.sleep_for(1s), fail), ended = then(timers.sleep_for(1h), fail);
    cr_assert(timers.advance(1s) == 1 && timers.stop() && reports == 2);
    fired.frame.destroy();
    ended.frame.destroy();
}

Test(sleep, throws_after_three_stopped_results_in_a_row) {
    const tickpool::service timers(manual_clock());
    for (const char *when : {"before the stop", "after it"}) {
        results seen;
        std::error_code thrown;
        ignore_the_stop(timers, seen, thrown);
        cr_assert(timers.stop());
        cr_assert(seen == results(3, sleep_result::stopped), "%s", when);
        cr_assert(thrown == std::errc::operation_canceled, "%s", when);
    }
}

Test(sleep, does_not_count_the_stops_of_an_earlier_coroutine_at_the_same_address) {
    const tickpool::service timers(manual_clock());
    results seen;
    timers.stop();
    for (int i = 0; i < 100; i++)
        record(timers.sleep_for(1s), seen);
    cr_assert(seen == results(100, sleep_result::stopped));
}

Test(sleep, no_loop_keeps_a_stop_from_returning) {
    static std::atomic<int> freed{0};
    auto timers = std::make_unique<tickpool::service>(
        manual_clock(), [held = std::make_shared<witness>(&freed)](const auto &...) {});
    int caught = 0, handed_on = 0;
    const eager stubborn = ignore_the_exception_too(*timers, caught);
    sleep_and_hand_on(*timers, handed_on);
    timers.reset();
    cr_assert(caught == 64 && handed_on == 32 && freed == 1);
    stubborn.frame.destroy();
}
