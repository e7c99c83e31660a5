/* Runs the recipes of docs/cpp.md, as they stand on the page. */
#include <coroutine>
#include <criterion/criterion.h>
#include <exception>
#include <memory>
#include <optional>

/* The page leaves the task type to its reader. This one starts at once. */
template <class Value>
struct task {
    std::shared_ptr<std::optional<Value>> result;

    struct promise_type {
        std::shared_ptr<std::optional<Value>> result = std::make_shared<std::optional<Value>>();

        task get_return_object() {
            return {result};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_value(Value value) {
            *result = value;
        }
        void unhandled_exception() {
            std::terminate();
        }
    };
};

#include "tests/docs/cpp.cpp.inc"

static tickpool::service manual_service() {
    tick_config config{};
    config.driver = TICK_DRIVER_MANUAL;
    return tickpool::service(config);
}

Test(cpp, session) {
    const auto timers = manual_service();
    session client(timers);
    timers.advance(59s);
    cr_assert(client.touch());
    timers.advance(59s);
    cr_assert_not(client.expired());
    timers.advance(1s);
    cr_assert(client.expired());
    cr_assert_not(client.touch());
}

Test(cpp, connection) {
    const auto timers = manual_service();
    (void)connection(timers);
    cr_assert_eq(timers.stats().live, 0U);
    const connection client(timers);
    timers.advance(2h);
    cr_assert(client.pings() == 360 && timers.stats().live == 0);
}

Test(cpp, square_all) {
    const tickpool::service timers;
    int numbers[] = {2, 3, 4};
    cr_assert(square_all(timers, numbers));
    cr_assert(numbers[0] == 4 && numbers[1] == 9 && numbers[2] == 16);
}

Test(cpp, retry_later) {
    const auto timers = manual_service();
    cr_assert(retry_later(timers, [] {}) && timers.advance(2s) == 1);
    cr_assert(timers.stop() && !retry_later(timers, [] {}));
}

Test(cpp, poll_until) {
    const auto timers = manual_service();
    static bool ready;
    const auto is_ready = [] { return ready; };
    const auto hasty = poll_until(timers, is_ready, 250ms);
    const auto patient = poll_until(timers, is_ready, 1s);
    timers.advance(250ms);
    cr_assert(*hasty.result == false && !patient.result->has_value());
    ready = true;
    timers.advance(50ms);
    cr_assert(*patient.result == true && timers.stats().live == 0);
}
