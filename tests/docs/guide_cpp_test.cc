/* Runs the recipes of docs/cpp.md, as they stand on the page. */
#include <criterion/criterion.h>

#include "tests/docs/cpp.cpp.inc"

Test(guide, session) {
    tick_config config{};
    config.driver = TICK_DRIVER_MANUAL;
    const tickpool::service timers(config);
    session client(timers);
    timers.advance(std::chrono::seconds(59));
    cr_assert(client.touch());
    timers.advance(std::chrono::seconds(59));
    cr_assert_not(client.expired());
    timers.advance(std::chrono::seconds(1));
    cr_assert(client.expired());
    cr_assert_not(client.touch());
}
