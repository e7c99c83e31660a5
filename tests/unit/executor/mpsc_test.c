/* The MPSC queue. */
#include "executor/mpsc.h"

#include "tests/unit/parts.h"

TEST(mpsc, is_first_in_first_out_and_takes_a_node_back_at_once) {
    static struct mpsc queue;
    struct mpsc_node nodes[3];
    mpsc_init(&queue);
    CHECK(mpsc_pop(&queue) == NULL);
    for (size_t i = 0; i < 3; i++) {
        mpsc_push(&queue, &nodes[i]);
    }
    for (size_t i = 0; i < 12; i++) {
        CHECK(mpsc_pop(&queue) == &nodes[i % 3]);
        if (i < 9) {
            mpsc_push(&queue, &nodes[i % 3]);
        }
    }
    CHECK(mpsc_pop(&queue) == NULL);
}

TEST(mpsc, a_producer_between_its_steps_hides_nodes_only_until_it_goes_on) {
    static struct mpsc queue;
    struct mpsc_node nodes[3];
    mpsc_init(&queue);
    mpsc_push(&queue, &nodes[0]);
    struct mpsc_node *previous = mpsc_reserve(&queue, &nodes[1]);
    mpsc_push(&queue, &nodes[2]);
    CHECK(mpsc_pop(&queue) == NULL);
    mpsc_link(previous, &nodes[1]);
    for (size_t i = 0; i < 3; i++) {
        CHECK(mpsc_pop(&queue) == &nodes[i]);
    }
}
