/* What the manual driver does beyond the contract. */
#include "tests/unit/parts.h"

MANUAL_TEST(manual, without_a_pool_a_timer_armed_by_a_callback_takes_its_place_among_those_due) {
    const struct probe *repeating = START(service, .when = 1, .period = 2, .flags = TICK_CATCH_UP);
    const struct probe *once = START(service, .when = 4);
    CHECK_EQ(tick_jump(service, 5), 4);
    CHECK_FIRED(repeating, 1, 3, 5);
    CHECK_BETWEEN(once->firings[0].order, repeating->firings[1].order, repeating->firings[2].order);
}
