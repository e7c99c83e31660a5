/* The table of busy lanes, with enough lanes that many share a bucket. */
#include "executor/lanes.h"

#include "tests/unit/parts.h"

enum { LANES = 200, DEPTH = 3 };

static struct job jobs[LANES][DEPTH];

/* Neighbouring numbers would be spread too evenly to collide. */
static void fill(struct lanes *lanes) {
    uint64_t seed = 1;
    for (size_t lane = 0; lane < LANES; lane++) {
        const uint64_t number = random_next(&seed) | 1;
        for (size_t place = 0; place < DEPTH; place++) {
            jobs[lane][place] = (struct job){.lane = number, .count = 1};
            CHECK_EQ(lanes_join(lanes, &jobs[lane][place]), place == 0);
        }
    }
}

static void check_handed_on(struct lanes *lanes) {
    for (size_t place = 0; place < DEPTH; place++) {
        CHECK_EQ(lanes->count, LANES);
        for (size_t lane = 0; lane < LANES; lane++) {
            const struct job *successor = lanes_leave(lanes, &jobs[lane][place]);
            CHECK(successor == (place + 1 < DEPTH ? &jobs[lane][place + 1] : NULL));
        }
    }
    CHECK_EQ(lanes->count, 0);
}

TEST(lanes, handing_one_on_keeps_the_others_of_its_bucket_busy) {
    struct ledger ledger = {0};
    struct lanes lanes;
    lanes_init(&lanes, memory_on(&ledger));
    fill(&lanes);
    for (size_t lane = 0; lane < LANES; lane += 2) {
        CHECK(lanes_leave(&lanes, &jobs[lane][0]) == &jobs[lane][1]);
    }
    struct job *latecomers = NEW(struct job, LANES);
    for (size_t lane = 0; lane < LANES; lane++) {
        latecomers[lane].lane = jobs[lane][0].lane;
        CHECK(!lanes_join(&lanes, &latecomers[lane]));
    }
    CHECK_EQ(lanes.count, LANES);
    lanes_destroy(&lanes);
    CHECK_EQ(ledger.bytes, 0);
}

TEST(lanes, each_keeps_its_order_whether_or_not_the_table_can_grow) {
    for (int exhausted = 0; exhausted < 2; exhausted++) {
        struct ledger ledger = {0};
        struct lanes lanes;
        lanes_init(&lanes, memory_on(&ledger));
        ledger_exhaust(&ledger, exhausted);
        fill(&lanes);
        CHECK_EQ(lanes.bits == LANES_FIRST_BITS, exhausted);
        check_handed_on(&lanes);
        lanes_destroy(&lanes);
        CHECK_EQ(ledger.bytes, 0);
    }
}
