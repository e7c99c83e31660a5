/* Callbacks that throw or exit their thread, and calls that fail. */
#include <csignal>
#include <pthread.h>
#include <stdexcept>

#include "tests/cpp/restricted.hpp"
#include "tests/cpp/support.hpp"

#include <criterion/redirect.h> /* Only compiles after criterion.h. */

TestSuite(failure, .timeout = 60);

Test(failure, an_exception_is_reported_and_every_timer_carries_on) {
    int reports = 0, others = 0;
    tickpool::timer thrower;
    const tickpool::service timers(
        manual_clock(), [&](const std::exception_ptr &thrown, const tick_event &event) {
            cr_assert_eq(event.timer.id, thrower.native_handle().id);
            cr_assert_eq(error_of([&] { std::rethrow_exception(thrown); }), EPIPE);
            reports++;
        });
    thrower = timers.every(1s, [] { throw std::system_error(EPIPE, std::generic_category()); });
    const auto other = timers.every(1s, [&] { others++; });
    timers.advance(3s);
    cr_assert(reports == 3 && others == 3);
    thrower = timers.after(0s, [] { throw std::system_error(EPIPE, std::generic_category()); });
    cr_assert(timers.advance(0s) == 1 && reports == 4);
}

Test(failure, what_no_handler_takes_goes_to_standard_error, .init = cr_redirect_stderr) {
    const tickpool::service plain(manual_clock());
    /* A type that restricted.cc uses too, where nothing is caught. */
    plain.after(0s, std::function<void()>([] { throw std::runtime_error("%s broke"); })).detach();
    plain.advance(0s);
    plain.after(0s, [] { throw std::runtime_error("so did this"); }).detach();
    plain.advance(0s);
    const tickpool::service rethrowing(
        manual_clock(), [](const std::exception_ptr &e, auto &) { std::rethrow_exception(e); });
    rethrowing.after(0s, [] { throw 1; }).detach();
    rethrowing.advance(0s);
    char text[256] = {};
    (void)std::fclose(stderr);
    cr_assert_gt(std::fread(text, 1, sizeof text - 1, cr_get_redirected_stderr()), 0U);
    cr_assert_str_eq(text, "tickpool: a callback threw: %s broke\n"
                           "tickpool: a callback threw: so did this\n"
                           "tickpool: a callback threw an unknown exception\n");
}

Test(failure, pthread_exit_unwinds_the_callback_and_is_no_exception) {
    std::atomic<int> destroyed{0}, reports{0}, later{0};
    tick_config config{};
    config.workers = 1;
    const tickpool::service timers(config, [&](const auto &...) { reports++; });
    const auto exits = timers.after(0s, [&, held = witness(&destroyed)] {
        const witness local(&destroyed);
        pthread_exit(nullptr);
    });
    const auto next = timers.after(0s, [&] { later++; });
    await([&] { return later == 1; });
    cr_assert(exits.cancel_wait());
    cr_assert(destroyed == 2 && reports == 0);
}

Test(failure, errors_carry_their_errno) {
    tick_config config = manual_clock();
    config.max_timers = 1;
    const tickpool::service timers(config);
    const auto start = [&] { return timers.after(1s, [] {}); };
    const auto only = start();
    cr_assert_eq(error_of(start), EAGAIN);
    cr_assert(timers.stop());
    cr_assert_eq(error_of(start), ECANCELED);
    config.reserved[0] = 1;
    cr_assert_eq(error_of([&] { return tickpool::service(config); }), EINVAL);
}

Test(failure, lack_of_memory_throws_bad_alloc_or_sets_the_code) {
    const tickpool::service timers(manual_clock());
    std::error_code code;
    const auto large = [&code, &timers] { (void)timers.stats(code); };
    bool threw = false;
    out_of_memory = true;
    const auto timer = timers.after(1s, large, {}, code);
    try {
        timers.after(1s, large).detach();
    } catch (const std::bad_alloc &) {
        threw = true;
    }
    out_of_memory = false;
    cr_assert(threw && code.value() == ENOMEM && timers.stats().scheduled == 0);
}

Test(failure, only_a_service_without_a_tick_thread_can_be_polled) {
    tick_config config{};
    cr_assert_eq(error_of([&] { return tickpool::service(config).poll(); }), ENOTSUP);
    config.driver = TICK_DRIVER_POLL;
    const tickpool::service timers(config);
    const auto first = timers.after(0s, [] {}), second = timers.after(0s, [] {});
    cr_assert_eq(timers.poll(1), 1);
    cr_assert(!first.is_pending() && second.is_pending());
}

Test(failure, without_exceptions_a_failure_sets_the_code_and_a_success_clears_it) {
    restricted::fail_with_codes();
}

Test(failure, without_exceptions_a_service_that_could_not_be_made_refuses_everything) {
    restricted::use_a_service_that_could_not_be_made();
}

Test(failure, without_exceptions_a_failure_with_no_code_to_set_aborts, .signal = SIGABRT,
     .init = cr_redirect_stderr) {
    restricted::fail_without_a_code();
}
