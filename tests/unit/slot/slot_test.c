/* The slot's state machine, and the life of its entry. */
#include "timer/slot/slot.h"

#include "tests/unit/parts.h"

enum { INDEX = 5, STATE = SLOT_LIVE | SLOT_PENDING | SLOT_RUNNING | SLOT_CURRENT };

static struct slot slot;
static uint64_t id, sequences;
static struct entry pushed; /* The last entry that arming asked for. */

static uint32_t state(void) {
    return slot_state(&slot, id) & STATE;
}

static bool arm_and_unlock(struct locked_slot *locked, int64_t deadline, int64_t dispatched_until) {
    const bool pushes = slot_arm(locked, deadline, ++sequences, dispatched_until);
    pushed = pushes ? slot_entry(locked) : pushed;
    slot_unlock(locked);
    return pushes;
}

/* These two return whether an entry had to be pushed. */
static bool start(int64_t deadline, int64_t dispatched_until) {
    struct locked_slot locked;
    slot_lock_free(&locked, &slot, INDEX);
    slot_open(&locked, NULL, address_of(ROUTE_LANE, QUEUE_ORDINARY));
    slot_set_callback(&locked, (uint32_t)(sequences % CALLBACK_NUMBERS));
    id = slot_locked_id(&locked);
    return arm_and_unlock(&locked, deadline, dispatched_until);
}

static bool reset(int64_t deadline, int64_t dispatched_until) {
    struct locked_slot locked;
    CHECK(slot_lock(&locked, &slot, id, LOCK_TO_MOVE));
    return arm_and_unlock(&locked, deadline, dispatched_until);
}

static void cancel(void) {
    struct locked_slot locked;
    CHECK(slot_lock(&locked, &slot, id, LOCK_TO_DROP));
    slot_disarm(&locked);
    slot_end(&locked, TICK_END_CANCELLED);
    CHECK_EQ(slot_end_reason(&locked), TICK_END_CANCELLED);
    CHECK(slot_free(&locked));
    slot_unlock(&locked);
}

static bool begin_run(struct entry entry) {
    struct locked_slot locked;
    if (!slot_claim(&locked, &slot, &entry)) {
        return false;
    }
    slot_begin_run(&locked);
    slot_unlock(&locked);
    return true;
}

static enum entry_status status_on(struct entry entry) {
    return slot_inspect(&slot, &entry, true);
}

TEST(slot, one_arming_is_claimed_once) {
    CHECK(start(TICK_S(1), 0));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_PENDING);
    CHECK_EQ(entry_index(&pushed), INDEX);
    CHECK_EQ(entry_route(&pushed), ROUTE_LANE);
    CHECK(begin_run(pushed));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_RUNNING | SLOT_CURRENT);
    CHECK(!begin_run(pushed));
    CHECK_EQ(status_on(pushed), ENTRY_STALE);
}

TEST(slot, a_freed_timers_id_and_entry_miss_its_successor) {
    start(TICK_S(2), 0);
    const uint64_t old_id = id;
    const struct entry old_entry = pushed;
    cancel();
    CHECK_EQ(state(), 0);
    CHECK(!begin_run(old_entry));
    CHECK(start(TICK_S(1), 0));
    CHECK(id != old_id);
    CHECK(!slot_lock(&(struct locked_slot){0}, &slot, old_id, LOCK_TO_KEEP));
    CHECK(!begin_run(old_entry));
    CHECK_EQ(status_on(old_entry), ENTRY_STALE);
    CHECK(begin_run(pushed));
}

TEST(slot, a_later_deadline_keeps_the_entry_which_cannot_fire_it) {
    start(TICK_S(1), 0);
    CHECK(!reset(TICK_S(9), 0));
    CHECK(!reset(TICK_S(5), 0));
    cancel();
    CHECK(!start(TICK_S(3), 0));
    CHECK(!begin_run(pushed));
    CHECK_EQ(status_on(pushed), ENTRY_LIVE);
    CHECK_EQ(slot_inspect(&slot, &pushed, false), ENTRY_REQUEUED);
    CHECK_EQ(pushed.deadline, TICK_S(3));
    CHECK(begin_run(pushed));
}

TEST(slot, a_deadline_before_the_entry_needs_a_new_one_however_far_it_went_meanwhile) {
    start(TICK_S(1000), 0);
    CHECK(!reset(TICK_S(1001), 0));
    CHECK(reset(TICK_S(1000) - 1, 0));
    CHECK(!reset(TICK_S(1000000), 0));
    CHECK(reset(TICK_S(900), 0));
}

TEST(slot, a_entry_behind_the_dispatched_until_is_never_counted_on) {
    start(TICK_S(1), 0);
    CHECK(reset(TICK_S(2), TICK_S(1)));
    CHECK(!reset(TICK_S(3), TICK_S(1)));
    CHECK(reset(TICK_S(4), TICK_S(4)));
}

TEST(slot, an_arming_during_a_run_is_queued_when_the_run_ends) {
    start(TICK_S(1), 0);
    begin_run(pushed);
    CHECK(!reset(TICK_S(2), 0));
    struct locked_slot locked;
    CHECK(slot_lock(&locked, &slot, id, LOCK_TO_DROP));
    slot_end_run(&locked);
    CHECK(slot_requeue(&locked));
    CHECK_EQ(slot_entry(&locked).deadline, TICK_S(2));
}

TEST(slot, a_timer_armed_for_never_has_no_entry) {
    CHECK(!start(TICK_NEVER, 0));
    CHECK_EQ(state(), SLOT_LIVE | SLOT_PENDING);
    CHECK(reset(TICK_S(1), 0));
}

TEST(slot, inspecting_never_waits_for_a_mover) {
    start(TICK_S(1), 0);
    struct locked_slot locked;
    CHECK(slot_lock(&locked, &slot, id, LOCK_TO_MOVE));
    CHECK_EQ(status_on(pushed), ENTRY_BUSY);
    CHECK(!begin_run(pushed));
    slot_unlock(&locked);
    CHECK_EQ(status_on(pushed), ENTRY_LIVE);
}

static int claim_entry(void *entry) {
    return begin_run(*(const struct entry *)entry);
}

TEST(slot, a_claim_that_waited_for_the_lock_cannot_fire_an_arming_made_meanwhile) {
    start(TICK_S(1), 0);
    struct entry handed_out = pushed;
    struct locked_slot locked;
    struct task claim;
    CHECK(slot_lock(&locked, &slot, id, LOCK_TO_KEEP));
    task_start(&claim, claim_entry, &handed_out);
    os_sleep(A_WHILE);
    /* The claim may see no step between the two armings, so this does not begin a move. */
    CHECK(arm_and_unlock(&locked, TICK_S(9), TICK_S(1)));
    CHECK(!task_join(&claim));
    CHECK(begin_run(pushed));
}
