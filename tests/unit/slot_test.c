/* The slot's state machine, and the life of its hint. */
#include "timer/slot.h"

#include "tests/unit/parts.h"

enum { INDEX = 5, STATE = SLOT_LIVE | SLOT_PENDING | SLOT_RUNNING | SLOT_CURRENT };

static struct slot slot;
static uint64_t id, ties;
static struct hint posted; /* The last hint that arming asked for. */

static uint32_t state(void) {
    return slot_state(&slot, id) & STATE;
}

static bool arm_and_unlock(struct hold *hold, int64_t deadline, int64_t seal) {
    const bool posts = slot_arm(hold, deadline, ++ties, seal);
    posted = posts ? slot_hint(hold) : posted;
    slot_unlock(hold);
    return posts;
}

/* These two return whether a hint had to be posted. */
static bool start(int64_t deadline, int64_t seal) {
    struct hold hold;
    slot_lock_free(&hold, &slot, INDEX);
    slot_open(&hold, (uint32_t)(ties % CALLBACK_NUMBERS), NULL, ROUTE_LANE, 0);
    id = slot_held_id(&hold);
    return arm_and_unlock(&hold, deadline, seal);
}

static bool reset(int64_t deadline, int64_t seal) {
    struct hold hold;
    CHECK(slot_lock(&hold, &slot, id, TO_MOVE));
    return arm_and_unlock(&hold, deadline, seal);
}

static void cancel(void) {
    struct hold hold;
    CHECK(slot_lock(&hold, &slot, id, TO_DROP));
    slot_disarm(&hold);
    slot_end(&hold, TICK_END_CANCELLED);
    CHECK_EQ(slot_end_reason(&hold), TICK_END_CANCELLED);
    CHECK(slot_free(&hold));
    slot_unlock(&hold);
}

static bool begin_run(struct hint hint) {
    struct hold hold;
    if (!slot_claim(&hold, &slot, &hint)) {
        return false;
    }
    slot_begin_run(&hold);
    slot_unlock(&hold);
    return true;
}

static enum verdict verdict_on(struct hint hint) {
    return slot_inspect(&slot, &hint, true);
}

TEST(slot, one_arming_is_claimed_once) {
    CHECK(start(TICK_S(1), 0));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_PENDING);
    CHECK_EQ(hint_index(&posted), INDEX);
    CHECK_EQ(hint_route(&posted), ROUTE_LANE);
    CHECK(begin_run(posted));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_RUNNING | SLOT_CURRENT);
    CHECK(!begin_run(posted));
    CHECK_EQ(verdict_on(posted), HINT_DEAD);
}

TEST(slot, a_freed_timers_id_and_hint_miss_its_successor) {
    start(TICK_S(2), 0);
    const uint64_t old_id = id;
    const struct hint old_hint = posted;
    cancel();
    CHECK_EQ(state(), 0);
    CHECK(!begin_run(old_hint));
    CHECK(start(TICK_S(1), 0));
    CHECK(id != old_id);
    CHECK(!slot_lock(&(struct hold){0}, &slot, old_id, TO_KEEP));
    CHECK(!begin_run(old_hint));
    CHECK_EQ(verdict_on(old_hint), HINT_DEAD);
    CHECK(begin_run(posted));
}

TEST(slot, a_later_deadline_keeps_the_hint_which_cannot_fire_it) {
    start(TICK_S(1), 0);
    CHECK(!reset(TICK_S(9), 0));
    CHECK(!reset(TICK_S(5), 0));
    cancel();
    CHECK(!start(TICK_S(3), 0));
    CHECK(!begin_run(posted));
    CHECK_EQ(verdict_on(posted), HINT_LIVE);
    CHECK_EQ(slot_inspect(&slot, &posted, false), HINT_REFILED);
    CHECK_EQ(posted.deadline, TICK_S(3));
    CHECK(begin_run(posted));
}

TEST(slot, a_deadline_before_the_hint_needs_a_new_one_however_far_it_went_meanwhile) {
    start(TICK_S(1000), 0);
    CHECK(!reset(TICK_S(1001), 0));
    CHECK(reset(TICK_S(1000) - 1, 0));
    CHECK(!reset(TICK_S(1000000), 0));
    CHECK(reset(TICK_S(900), 0));
}

TEST(slot, a_hint_behind_the_seal_is_never_counted_on) {
    start(TICK_S(1), 0);
    CHECK(reset(TICK_S(2), TICK_S(1)));
    CHECK(!reset(TICK_S(3), TICK_S(1)));
    CHECK(reset(TICK_S(4), TICK_S(4)));
}

TEST(slot, an_arming_during_a_run_is_filed_when_the_run_ends) {
    start(TICK_S(1), 0);
    begin_run(posted);
    CHECK(!reset(TICK_S(2), 0));
    struct hold hold;
    CHECK(slot_lock(&hold, &slot, id, TO_DROP));
    slot_end_run(&hold);
    CHECK(slot_refile(&hold));
    CHECK_EQ(slot_hint(&hold).deadline, TICK_S(2));
}

TEST(slot, a_timer_armed_for_never_has_no_hint) {
    CHECK(!start(TICK_NEVER, 0));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_PENDING);
    CHECK(reset(TICK_S(1), 0));
}

TEST(slot, inspecting_never_waits_for_a_mover) {
    start(TICK_S(1), 0);
    struct hold hold;
    CHECK(slot_lock(&hold, &slot, id, TO_MOVE));
    CHECK_EQ(verdict_on(posted), HINT_BUSY);
    CHECK(!begin_run(posted));
    slot_unlock(&hold);
    CHECK_EQ(verdict_on(posted), HINT_LIVE);
}

static int claim_hint(void *hint) {
    return begin_run(*(const struct hint *)hint);
}

TEST(slot, a_claim_that_waited_for_the_lock_cannot_fire_an_arming_made_meanwhile) {
    start(TICK_S(1), 0);
    struct hint handed_out = posted;
    struct hold hold;
    struct task claim;
    CHECK(slot_lock(&hold, &slot, id, TO_KEEP));
    task_start(&claim, claim_hint, &handed_out);
    os_sleep(A_WHILE);
    /* The claim may see no step between the two armings, so this does not begin a move. */
    CHECK(arm_and_unlock(&hold, TICK_S(9), TICK_S(1)));
    CHECK(!task_join(&claim));
    CHECK(begin_run(posted));
}
