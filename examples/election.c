/* A leader-election timeout, tested on the manual clock: no sleeps, and a seed replays a failure.
 * A node that hears from no leader for a randomised time stands for election. Messages are plain
 * calls here, and a node that is down neither sends nor receives. */
#include <error.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickpool.h>

enum { NODES = 5, MAJORITY = NODES / 2 + 1, SEEDS = 100 };
#define HEARTBEAT TICK_MS(50)
#define MIN_TIMEOUT TICK_MS(150)
#define MAX_TIMEOUT TICK_MS(300)

static struct node {
    tick_timer timeout, heartbeat;
    int term;
    bool down;
} nodes[NODES];
static tick_service *service;
static uint64_t seed;

static void require(bool condition, const char *what) {
    if (!condition)
        error(EXIT_FAILURE, 0, "seed %" PRIu64 ": expected %s", seed, what);
}

/* Sends the node's term to the others; returns how many nodes, itself included, accept it. */
static int broadcast(const struct node *from, bool asks_for_vote) {
    int accepted = 1;
    for (struct node *to = nodes; to < nodes + NODES; to++) {
        if (to == from || to->down || to->term > from->term ||
            (asks_for_vote && to->term == from->term))
            continue;
        to->term = from->term;
        tick_disarm(service, to->heartbeat);
        tick_reset(service, to->timeout, MIN_TIMEOUT); /* Draws a fresh jitter. */
        accepted++;
    }
    return accepted;
}

static void send_heartbeat(void *node, const tick_event *event) {
    (void)event;
    broadcast(node, false);
}

static void stand_for_election(void *arg, const tick_event *event) {
    (void)event;
    struct node *node = arg;
    node->term++;
    if (broadcast(node, true) >= MAJORITY)
        tick_reset(service, node->heartbeat, 0);
    else
        tick_reset(service, node->timeout, MIN_TIMEOUT);
}

static void start(struct node *node) {
    *node = (struct node){0};
    const tick_spec timeout = {.callback = stand_for_election,
                               .arg = node,
                               .when = MIN_TIMEOUT,
                               .jitter = MAX_TIMEOUT - MIN_TIMEOUT,
                               .flags = TICK_REUSABLE};
    const tick_spec heartbeat = {
        .callback = send_heartbeat, .arg = node, .period = HEARTBEAT, .flags = TICK_DISARMED};
    require(tick_schedule(service, &timeout, &node->timeout) == 0 &&
                tick_schedule(service, &heartbeat, &node->heartbeat) == 0,
            "two timers");
}

/* ---- The test ---- */

static void crash(struct node *node) {
    node->down = true;
    tick_cancel(service, node->timeout);
    tick_cancel(service, node->heartbeat);
}

/* Lets time pass, and returns the leader if there is one. */
static struct node *leader_after(tick_ns duration) {
    require(tick_advance(service, duration) >= 0, "the clock to move");
    struct node *leader = NULL;
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        if (tick_is_pending(service, node->heartbeat, NULL)) {
            require(!leader, "one leader at most");
            leader = node;
        }
    }
    return leader;
}

static void test_cluster(void) {
    for (int i = 0; i < NODES; i++)
        start(&nodes[i]);
    require(!leader_after(MIN_TIMEOUT - 1), "no election before the timeout");

    for (int up = NODES; up >= MAJORITY; up--) {
        struct node *leader = leader_after(MAX_TIMEOUT);
        require(leader != NULL, "a leader within the timeout");
        const int term = leader->term;
        require(leader_after(TICK_S(10)) == leader && leader->term == term, "a stable leader");
        crash(leader);
        require(!leader_after(MIN_TIMEOUT - HEARTBEAT - 1), "no election before the timeout");
    }
    require(!leader_after(TICK_S(10)), "no leader without a majority");
}

int main(void) {
    for (seed = 1; seed <= SEEDS; seed++) {
        const tick_config config = {.driver = TICK_DRIVER_MANUAL, .seed = seed};
        require(tick_service_create(&config, &service) == 0, "a service");
        test_cluster();
        tick_service_destroy(service);
    }
    printf("%d clusters elected, kept and replaced their leaders\n", SEEDS);
    return EXIT_SUCCESS;
}
