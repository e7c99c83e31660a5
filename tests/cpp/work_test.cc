/* Groups, posts, urgent timers, draining, and looking at timers. */
#include <vector>

#include "tests/cpp/support.hpp"

namespace {

tickpool::options under(tickpool::parent_ref parent, std::uint64_t flags = 0) {
    tickpool::options how;
    how.parent = parent;
    how.flags = flags;
    return how;
}

tick_config one_worker() {
    tick_config config{};
    config.workers = 1;
    return config;
}

void nothing() {
}

} // namespace

TestSuite(work, .timeout = 60);

Test(work, a_group_ends_its_descendants_and_destroys_their_captures) {
    const tickpool::service timers(manual_clock());
    std::atomic<int> destroyed{0};
    const auto callback = [&] { return [held = witness(&destroyed)] {}; };
    tickpool::group outer = timers.make_group();
    const tickpool::group inner = timers.make_group(outer);
    const auto owned = timers.every(1s, callback(), under(inner));
    timers.every(1s, callback(), under(outer.native_handle())).detach();
    tickpool::group moved = std::move(outer);
    cr_assert(timers.advance(1s) == 2 && destroyed == 0);
    moved = {};
    cr_assert(destroyed == 2 && !owned.is_pending() && timers.stats().live == 0);
}

Test(work, a_deadline_ends_a_group_with_or_without_a_callback) {
    const tickpool::service timers(manual_clock());
    int fired = 0, expired = 0;
    const auto count = [&] { fired++; };
    const auto expire = [&] { expired++; };
    const auto silent = timers.make_group();
    const auto loud = timers.after(3500ms, expire, under({}, TICK_GROUP));
    timers.every(1s, count, under(silent)).detach();
    timers.every(1s, count, under(loud)).detach();
    cr_assert(silent.reset(2500ms));
    timers.advance(1h);
    cr_assert(fired == 2 + 3 && expired == 1 && timers.stats().live == 0);
}

Test(work, destroying_a_group_waits_for_its_descendants_unless_one_is_the_caller) {
    const tickpool::service timers;
    std::atomic<int> destroyed{0}, started{0};
    auto group = timers.make_group();
    auto linger = [&, handle = group.native_handle(), held = witness(&destroyed)] {
        started++;
        await([&] {
            tick_info info;
            return tick_inspect(timers.native_handle(), handle, &info) != 0;
        });
    };
    timers.post(std::move(linger), under(group));
    await([&] { return started == 1; });
    group = {};
    cr_assert_eq(destroyed, 1);

    group = timers.make_group();
    const auto inside =
        timers.disarmed([&, held = witness(&destroyed)] { group = {}; }, under(group));
    inside.reset(0s);
    await([&] { return destroyed == 2; });
}

Test(work, a_parent_that_is_ended_empty_foreign_or_no_group_is_refused) {
    const tickpool::service timers(manual_clock()), other(manual_clock());
    const auto expect = [&](const tickpool::timer &parent, int error) {
        cr_assert_eq(error_of([&] { return timers.after(1s, nothing, under(parent)); }), error);
        cr_assert_eq(error_of([&] { return timers.make_group(parent); }), error);
    };
    const auto ended = timers.make_group();
    ended.cancel();
    expect(ended, ENOENT);
    expect(tickpool::group(), ENOENT);
    expect(other.make_group(), EINVAL);
    expect(timers.after(1s, nothing), EINVAL);
    cr_assert_eq(timers.stats().live, 0U);
}

Test(work, a_group_outlives_its_service) {
    std::atomic<int> destroyed{0};
    tickpool::group group;
    {
        const tickpool::service timers;
        group = timers.make_group();
        auto callback = [held = witness(&destroyed)] {};
        timers.after(1h, std::move(callback), under(group)).detach();
    }
    cr_assert(destroyed == 1 && !group.reset(1s) && !group.inspect());
}

Test(work, drain_waits_for_posts_in_their_lane_and_for_what_is_due) {
    const tickpool::service timers;
    std::vector<int> seen;
    tickpool::options lane;
    lane.lane = 1;
    for (int i = 0; i < 3; i++)
        timers.post([&seen, i] { seen.push_back(i); }, lane);
    bool fired = false;
    const auto soon = std::chrono::steady_clock::now() + 10ms;
    const auto due = timers.at(soon, [&] { fired = true; }), later = timers.after(1h, nothing);
    cr_assert(timers.drain(soon) && fired && later.is_pending());
    cr_assert((seen == std::vector<int>{0, 1, 2}));

    int error = 0;
    timers.post([&] { error = error_of([&] { return timers.drain(timers.now()); }); });
    cr_assert(timers.drain(std::chrono::system_clock::now()) && error == EDEADLK);
    cr_assert(timers.stop() && !timers.drain(timers.now()));
}

Test(work, behind_a_blocked_worker_urgent_work_runs_and_a_stop_drops_the_rest) {
    const tickpool::service timers(one_worker());
    std::atomic<int> stage{0}, urgent{0}, destroyed{0};
    timers.post([&] {
        stage = 1;
        await([&] { return stage == 2; });
    });
    await([&] { return stage == 1; });
    timers.post([&, held = witness(&destroyed)] { stage = 3; });
    const auto count = [&] { urgent++; };
    timers.post(count, under({}, TICK_URGENT));
    const auto heartbeat = timers.after(1ms, count, under({}, TICK_URGENT));
    await([&] { return urgent == 2; });
    cr_assert(!timers.drain(timers.now(), 1ms) && !timers.drain(timers.now(), -1s));
    cr_assert(!timers.stop(0s) && destroyed == 1);
    stage = 2;
    cr_assert(timers.stop() && stage == 2);
}

Test(work, inspect_shows_a_timer_until_it_ends) {
    const tickpool::service timers(manual_clock());
    const auto group = timers.make_group();
    const auto timer = timers.every(2s, nothing, under(group));
    const tick_info info = timer.inspect().value();
    cr_assert(info.pending && info.deadline == TICK_S(2) && info.spec.period == TICK_S(2));
    cr_assert_eq(info.spec.parent.id, group.native_handle().id);
    cr_assert(timer.cancel() && !timer.inspect() && !tickpool::timer().inspect());
}

Test(work, for_each_goes_on_until_the_visitor_returns_false_or_throws) {
    const tickpool::service timers(manual_clock());
    for (int i = 1; i <= 3; i++)
        timers.after(i * 1ns, nothing).detach();
    tick_ns sum = 0;
    timers.for_each([&](const tick_info &info) { sum += info.deadline; });
    int visits = 0;
    timers.for_each([&](const tick_info &) { return ++visits < 2; });
    const auto fail = [&](const tick_info &) {
        visits += 10;
        throw std::system_error(EPIPE, std::generic_category());
    };
    cr_assert_eq(error_of([&] { timers.for_each(fail); }), EPIPE);
    cr_assert(sum == 6 && visits == 12 && timers.stop());
}

Test(work, the_destructor_runs_accepted_posts_unless_a_stop_came_first) {
    std::atomic<int> ran{0};
    {
        const tickpool::service timers(one_worker());
        for (int i = 0; i < 20000; i++) {
            timers.post([&] { ran++; });
        }
    }
    cr_assert(ran == 20000);
    const tickpool::service timers(one_worker());
    timers.post([&] {
        while (!timers.is_stopped()) {
        }
    });
    timers.post([&] { ran++; });
    cr_assert(!timers.is_stopped() && timers.stop() && timers.finish() && ran == 20000);
}

Test(work, a_fan_out_is_joined_and_a_timer_is_triggered_and_awaited) {
    const tickpool::service timers(one_worker());
    std::atomic<int> ran{0};
    const tickpool::group parts = timers.make_group();
    for (int i = 0; i < 10; i++) {
        timers.post([&] { ran++; }, under(parts));
    }
    cr_assert(parts.wait() && ran == 10 && !parts.timer::wait(0s));
    const tickpool::timer once = timers.after(1h, [&] { ran++; });
    cr_assert(!once.wait(0s) && once.trigger() && once.wait() && ran == 11 && !once.trigger());
    const tickpool::timer reusable = timers.disarmed(nothing);
    cr_assert(reusable.reset(1h) && reusable.disarm_wait() && !reusable.is_pending());
    cr_assert(reusable.reset(1h));
    const tickpool::group empty;
    cr_assert(empty.wait() && empty.disarm_wait() && !empty.trigger());
}
