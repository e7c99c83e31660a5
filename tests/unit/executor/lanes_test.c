/* The table of busy lanes, with enough lanes that many share a tree. */
#include "executor/lanes.h"

#include "tests/unit/parts.h"

enum { LANES = 4000, DEPTH = 3 };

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
            const struct job *successor = lanes_leave(lanes, &jobs[lane][place], PRIORITY_ORDINARY);
            CHECK(successor == (place + 1 < DEPTH ? &jobs[lane][place + 1] : NULL));
        }
    }
    CHECK_EQ(lanes->count, 0);
}

TEST(lanes, handing_one_on_keeps_the_others_of_its_tree_busy) {
    struct lanes lanes;
    lanes_init(&lanes);
    fill(&lanes);
    for (size_t lane = 0; lane < LANES; lane += 2) {
        CHECK(lanes_leave(&lanes, &jobs[lane][0], PRIORITY_ORDINARY) == &jobs[lane][1]);
    }
    struct job *latecomers = NEW(struct job, LANES);
    for (size_t lane = 0; lane < LANES; lane++) {
        latecomers[lane].lane = jobs[lane][0].lane;
        CHECK(!lanes_join(&lanes, &latecomers[lane]));
    }
    CHECK_EQ(lanes.count, LANES);
}

TEST(lanes, each_keeps_its_order) {
    struct lanes lanes;
    lanes_init(&lanes);
    fill(&lanes);
    check_handed_on(&lanes);
}

TEST(lanes, an_urgent_job_overtakes_those_that_wait_or_are_queued) {
    struct lanes lanes;
    lanes_init(&lanes);
    struct job ordinary[2] = {{.lane = 1}, {.lane = 1}};
    struct job urgent[3];
    for (size_t i = 0; i < COUNT(urgent); i++) {
        job_init(&urgent[i], 1, 1, PRIORITY_URGENT);
    }
    CHECK(lanes_join(&lanes, &urgent[0]));
    CHECK(!lanes_join(&lanes, &ordinary[0]) && !lanes_join(&lanes, &ordinary[1]));
    CHECK(!lanes_join(&lanes, &urgent[1]));
    CHECK(lanes_leave(&lanes, &urgent[0], PRIORITY_URGENT) == &urgent[1]);
    CHECK(lanes_leave(&lanes, &urgent[1], PRIORITY_URGENT) == &ordinary[0]);
    CHECK(lanes_join(&lanes, &urgent[2]));
    CHECK(lanes_leave(&lanes, &urgent[2], PRIORITY_URGENT) == NULL);
    CHECK(lanes_join(&lanes, &ordinary[0]));
    CHECK(lanes_leave(&lanes, &ordinary[0], PRIORITY_ORDINARY) == &ordinary[1]);
}
