/* Timers, services and captures, destroyed in every order and from every place. */
#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "tests/cpp/support.hpp"

TestSuite(lifetime, .timeout = 60);

Test(lifetime, captures_are_destroyed_once_however_the_timer_ends) {
    std::atomic<int> destroyed{0};
    const auto callback = [&] { return [held = witness(&destroyed)] {}; };
    {
        const tickpool::service timers(manual_clock());
        const auto fired = timers.after(1s, callback());
        cr_assert_eq(destroyed, 0);
        timers.advance(1s);
        cr_assert_eq(destroyed, 1);
        cr_assert(timers.after(1s, callback()).cancel());
        cr_assert_eq(destroyed, 2);
        (void)timers.every(1s, callback());
        cr_assert_eq(destroyed, 3);
        cr_assert_eq(error_of([&] { return timers.after(-1s, callback()); }), EINVAL);
        cr_assert_eq(destroyed, 4);
        timers.after(1s, callback()).detach();
        cr_assert_eq(destroyed, 4);
    }
    cr_assert_eq(destroyed, 5);
}

Test(lifetime, moving_keeps_the_timer_and_assigning_ends_the_old_one) {
    const tickpool::service timers(manual_clock());
    int fired = 0;
    auto first = timers.after(1s, [&] { fired += 1; });
    auto second = timers.after(1s, [&] { fired += 10; });
    second = tickpool::timer(std::move(first));
    tickpool::timer &same = second;
    second = std::move(same);
    first = {};
    cr_assert_not(first.is_pending() || first.cancel() || first.disarm() || first.reset(1s));
    timers.advance(1s);
    cr_assert_eq(fired, 1);
}

Test(lifetime, assignment_waits_while_the_callback_uses_the_old_timer) {
    const tickpool::service timers;
    std::atomic<bool> started{false};
    bool finished = false;
    tickpool::timer timer;
    timer = timers.every(1h, [&] {
        started = true;
        await([&] { return !timer.is_pending(); });
        finished = true;
    });
    timer.reset(0s);
    await([&] { return started.load(); });
    timer = timers.after(1h, [] {});
    cr_assert(finished && timer.is_pending());
}

Test(lifetime, the_destructor_waits_for_the_callback_and_its_captures) {
    const tickpool::service timers;
    std::atomic<int> destroyed{0}, started{0};
    {
        const auto timer = timers.every(1us, [&, held = witness(&destroyed)](const tick_event &e) {
            started++;
            await([&] { return !tick_is_current(&e); });
        });
        await([&] { return started > 0; });
    }
    cr_assert(destroyed == 1 && started == 1);
}

Test(lifetime, a_negative_timeout_does_not_wait) {
    const tickpool::service timers;
    std::atomic<bool> started{false}, finish{false};
    const auto timer = timers.after(0s, [&] {
        started = true;
        await([&] { return finish.load(); });
    });
    await([&] { return started.load(); });
    cr_assert_not(timer.cancel_wait(-1s) || timers.stop(-1s));
    finish = true;
    cr_assert(timer.cancel_wait() && timers.stop());
}

Test(lifetime, a_timer_destroyed_in_its_callback_keeps_its_captures_until_the_return) {
    const tickpool::service timers(manual_clock());
    std::atomic<int> destroyed{0};
    std::unique_ptr<tickpool::timer> timer;
    timer = std::make_unique<tickpool::timer>(timers.every(1s, [&, held = witness(&destroyed)] {
        timer.reset();
        cr_assert_eq(*held, 0);
    }));
    cr_assert_eq(timers.advance(10s), 1);
    cr_assert_eq(destroyed, 1);
}

Test(lifetime, a_timer_can_be_replaced_in_its_callback) {
    const tickpool::service timers(manual_clock());
    std::atomic<int> destroyed{0};
    bool replaced = false;
    tickpool::timer timer;
    timer = timers.every(1s, [&, held = witness(&destroyed)] {
        timer = timers.after(1s, [&] { replaced = true; });
        cr_assert_eq(*held, 0);
    });
    cr_assert_eq(timers.advance(10s), 2);
    cr_assert(replaced && destroyed == 1);
}

Test(lifetime, captures_may_own_their_own_timer) {
    const tickpool::service timers(manual_clock());
    for (const bool fire : {true, false}) {
        auto owner = std::make_shared<tickpool::timer>();
        *owner = timers.after(1s, [owner] {});
        const std::weak_ptr<tickpool::timer> watch = owner;
        const tickpool::timer *timer = std::exchange(owner, nullptr).get();
        cr_assert(fire ? timers.advance(1s) == 1 : timer->cancel());
        cr_assert(watch.expired());
    }
}

Test(lifetime, a_callback_may_cancel_a_timer_whose_captures_own_its_own) {
    const tickpool::service timers(manual_clock());
    tickpool::timer outer;
    auto inner = timers.every(1s, [&] { outer.cancel(); });
    outer = timers.after(1h, [owned = std::move(inner)] {});
    cr_assert_eq(timers.advance(2h), 1);
    cr_assert_eq(timers.stats().live, 0U);
}

Test(lifetime, a_timer_outlives_its_service) {
    std::atomic<int> destroyed{0};
    const auto timer = tickpool::service().disarmed([held = witness(&destroyed)] {});
    cr_assert_eq(destroyed, 1);
    cr_assert_not(timer.reset(0s) || timer.is_pending() || timer.set_period(1s) || timer.cancel());
    cr_assert(timer.cancel_wait());
}

/* The handler is the last of a service to go, so its capture shows that all was freed. */
Test(lifetime, a_service_can_be_destroyed_in_its_own_callback) {
    for (const tick_config &config : {tick_config{}, manual_clock()}) {
        static std::atomic<int> freed;
        freed = 0;
        std::atomic<bool> armed{config.driver == TICK_DRIVER_MANUAL};
        auto *timers = new tickpool::service(
            config, [held = std::make_shared<witness>(&freed)](const auto &...) {});
        const auto destroy = [&] {
            await([&] { return armed.load(); });
            delete timers;
        };
        timers->after(0s, destroy).detach();
        if (armed.exchange(true))
            timers->advance(0s);
        await([] { return freed == 1; });
    }
}

Test(lifetime, the_service_is_freed_with_the_last_timer_of_any_thread) {
    constexpr int threads = 2 * tickpool::detail::core::shard_count;
    std::atomic<int> freed{0}, started{0};
    std::vector<tickpool::timer> kept(threads);
    {
        const tickpool::service timers(
            manual_clock(), [held = std::make_shared<witness>(&freed)](const auto &...) {});
        std::vector<std::thread> starters;
        starters.reserve(threads);
        for (tickpool::timer &timer : kept) {
            starters.emplace_back([&] {
                timer = timers.after(1s, [] {});
                started++;
                await([&] { return started == threads; });
            });
        }
        for (std::thread &starter : starters)
            starter.join();
    }
    for (tickpool::timer &timer : kept) {
        cr_assert(freed == 0 && !timer.reset(1s));
        timer = {};
    }
    cr_assert_eq(freed, 1);
}

Test(lifetime, a_thread_keeps_a_few_small_blocks_until_the_service_goes) {
    using tickpool::detail::spare_blocks;
    constexpr long kept = spare_blocks::fits<void *[2]> ? spare_blocks::most_of_a_size : 0;
    std::array<tickpool::timer, 100> batch;
    int fired = 0;
    long first, second, held;
    const long at_first = allocations - deallocations;
    {
        const tickpool::service timers(manual_clock());
        const auto count_allocations = [&] {
            const long before = allocations;
            for (tickpool::timer &timer : batch)
                timer = timers.after(1s, [&fired]() mutable { fired++; });
            timers.advance(1s);
            batch = {};
            return allocations - before;
        };
        first = count_allocations();
        second = count_allocations();
        held = allocations - deallocations - at_first;
    }
    const long leaked = allocations - deallocations - at_first;
    cr_assert(fired == 200 && first == 100 && second == 100 - kept && held == kept && leaked == 0);
}

Test(lifetime, a_one_shot_callback_of_one_word_needs_no_memory) {
    const tickpool::service plain(manual_clock()), handled(manual_clock(), [](const auto &...) {});
    static int sum;
    int fired = 0;
    void (*const function)() = [] { sum += 1; };
    const long before = allocations;
    plain.after(1s, function).detach();
    plain.after(1s, [] { sum += 10; }).detach();
    plain.after(1s, [n = short{100}](const tick_event &) { sum += n; }).detach();
    handled.after(1s, [&fired]() noexcept { fired++; }).detach();
    const long made = allocations - before;
    cr_assert(plain.advance(1s) == 3 && handled.advance(1s) == 1);
    cr_assert(made == 0 && sum == 111 && fired == 1);
}

Test(lifetime, a_small_callback_keeps_its_state_and_its_address_between_runs) {
    struct counter {
        mutable int runs = 0;
        void operator()(const tick_event &event) const {
            if (++runs < 3)
                tick_reset(event.service, event.timer, 1);
        }
    };
    const tickpool::service timers(manual_clock());
    timers.after(0s, counter{}).detach();
    timers.after(0s, [runs = 0](const tick_event &e) mutable { counter{runs++}(e); }).detach();
    cr_assert_eq(timers.advance(10ns), 6);

    static const int *address;
    const auto publish = [n = 7] { address = &n; };
    const auto repeating = timers.every(1s, publish);
    cr_assert(timers.advance(1s) == 1 && *address == 7);
    const auto reusable = timers.disarmed(publish);
    cr_assert(reusable.reset(0s) && timers.advance(0s) == 1 && *address == 7);
}

Test(lifetime, captures_of_any_size_and_alignment_stay_whole) {
    struct alignas(32) aligned {
        char bytes[32];
    };
    const tickpool::service timers(manual_clock());
    int whole = 0;
    const auto start = [&](auto &&sample) {
        auto capture = sample;
        std::memset(&capture, sizeof capture, sizeof capture);
        const auto check = [&whole, capture] {
            const auto *bytes = reinterpret_cast<const char *>(&capture);
            whole += reinterpret_cast<std::uintptr_t>(bytes) % alignof(decltype(capture)) == 0 &&
                     std::count(bytes, bytes + sizeof capture, sizeof capture) == sizeof capture;
        };
        timers.after(1s, check).detach();
    };
    for (int round = 0; round < 3; round++) {
        start(char{});
        start(std::array<char, 48>{});
        start(std::array<char, 49>{});
        start(aligned{});
        timers.advance(1s);
    }
    cr_assert_eq(whole, 12);
}

Test(lifetime, timers_race_with_their_firing_and_with_the_end_of_the_service) {
    constexpr int rounds = 20, threads = 3, each = 100;
    std::atomic<int> destroyed{0};
    for (int round = 0; round < rounds; round++) {
        auto timers = std::make_unique<tickpool::service>();
        std::vector<std::thread> droppers;
        for (int t = 0; t < threads; t++) {
            std::vector<tickpool::timer> batch(each);
            for (tickpool::timer &timer : batch)
                timer = timers->every(50us, [held = witness(&destroyed)] { (void)held->load(); });
            droppers.emplace_back([batch = std::move(batch)]() mutable { batch.clear(); });
        }
        timers.reset();
        for (std::thread &dropper : droppers)
            dropper.join();
    }
    cr_assert_eq(destroyed, rounds * threads * each);
}
