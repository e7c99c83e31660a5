/* The MPSC queue, and the parking around it. */
#include "executor/channel.h"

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

static struct channel channel;
static struct mpsc_node *_Atomic received;

static struct mpsc_node *receive(void) {
    if (!channel_await(&channel)) {
        return NULL;
    }
    mutex_lock(&channel.consumer);
    struct mpsc_node *node = channel_pop_locked(&channel);
    mutex_unlock(&channel.consumer);
    return node;
}

static int receive_one(void *unused) {
    (void)unused;
    received = receive();
    return 0;
}

TEST(channel, a_receiver_does_not_park_on_a_queue_that_only_looks_empty) {
    struct mpsc_node held;
    struct mpsc_node sent;
    struct task receiver;
    channel_init(&channel);
    struct mpsc_node *previous = mpsc_reserve(&channel.queue, &held);
    channel_send(&channel, &sent);
    task_start(&receiver, receive_one, NULL);
    os_sleep(A_WHILE);
    CHECK(!receiver.done);
    mpsc_link(previous, &held); /* No wake-up follows. */
    task_join(&receiver);
    CHECK(received == &held);
}

enum { SENDERS = 3, EACH = 20000 };

struct message {
    struct mpsc_node node;
    atomic_int receipts;
};

static struct message messages[SENDERS][EACH];
static atomic_int senders, receipts;

static int send_all(void *unused) {
    (void)unused;
    struct message *mine = messages[senders++];
    for (int i = 0; i < EACH; i++) {
        channel_expect(&channel, i % 64 < 8);
        channel_send(&channel, &mine[i].node);
    }
    return 0;
}

static int receive_all(void *unused) {
    (void)unused;
    ptrdiff_t last[SENDERS] = {-1, -1, -1};
    for (struct mpsc_node *node = NULL; (node = receive()) != NULL; receipts++) {
        struct message *message = (struct message *)node;
        const ptrdiff_t number = ((char *)message - (char *)messages) / (ptrdiff_t)sizeof *message;
        CHECK(number > last[number / EACH]);
        last[number / EACH] = number;
        CHECK_EQ(message->receipts++, 0);
    }
    return 0;
}

TEST(channel, delivers_each_node_once_and_each_senders_in_order) {
    struct task receivers[3];
    channel_init(&channel);
    for (size_t i = 0; i < COUNT(receivers); i++) {
        task_start(&receivers[i], receive_all, NULL);
    }
    run_on_threads(SENDERS, send_all, NULL);
    AWAIT(receipts == SENDERS * EACH);
    channel_close(&channel);
    for (size_t i = 0; i < COUNT(receivers); i++) {
        task_join(&receivers[i]);
    }
}
