/* Constraints that point forward in the run travel in the threads' clocks. Those that point back
 * are listed here, and applied when a load asks. */
#include "tests/schedule/machine/total_order.h"

enum { OVERTAKINGS_MOST = 32 };

/* Whatever follows that store follows the stores in `before` too. */
static struct overtaking {
    struct moments before;
    int thread;
    int16_t moment;
} overtakings[OVERTAKINGS_MOST];
static int count;

void total_order_settle(void) {
    count = 0;
}

bool total_order_overtake(int thread, int16_t moment, const struct moments *source) {
    struct moments before = known_by[this_thread].ordered;
    moments_merge(&before, source);
    for (bool grew = count < OVERTAKINGS_MOST; grew && before.of[thread] < moment;) {
        grew = false;
        for (const struct overtaking *other = overtakings; other != overtakings + count; other++) {
            if (before.of[other->thread] >= other->moment &&
                moments_exceed(&other->before, &before)) {
                moments_merge(&before, &other->before);
                grew = true;
            }
        }
    }
    if (count == OVERTAKINGS_MOST || before.of[thread] >= moment) {
        return false;
    }
    overtakings[count++] = (struct overtaking){before, thread, moment};
    return true;
}
