/* The run queue's parking. A receiver claims a node by the count before it pops one, so a queue
 * that only looks empty is waited out, never parked on. */
#include "executor/channel.h"

static void grant(struct channel *channel) {
    if (atomic_fetch_add(&channel->balance, 1) < 0) {
        atomic_fetch_add(&channel->grants, 1);
        if (!atomic_exchange(&channel->spinning, false)) {
            park_wake_one(&channel->grants);
        }
    }
}

/* Yields rather than pauses: the sender may be spinning on the same processor. */
static void spin_for_grant(struct channel *channel) {
    while (atomic_load(&channel->grants) == 0 && atomic_load(&channel->expecting) &&
           atomic_load(&channel->spinning)) {
        park_yield();
    }
    atomic_store(&channel->spinning, false);
}

static void await_grant(struct channel *channel) {
    for (;;) {
        uint32_t grants = atomic_load(&channel->grants);
        if (grants == 0) {
            if (atomic_load(&channel->expecting) && !atomic_exchange(&channel->spinning, true)) {
                spin_for_grant(channel);
            } else {
                park_wait(&channel->grants, 0, TIME_NEVER);
            }
        } else if (atomic_compare_exchange_strong(&channel->grants, &grants, grants - 1)) {
            /* A sender that counted on the spinner woke nobody, and the spinner may just have
             * taken an earlier grant instead. */
            if (grants > 1) {
                park_wake_one(&channel->grants);
            }
            return;
        }
    }
}

void channel_init(struct channel *channel) {
    mpsc_init(&channel->queue);
}

void channel_send(struct channel *channel, struct mpsc_node *node) {
    mpsc_push(&channel->queue, node);
    grant(channel);
}

struct mpsc_node *channel_receive(struct channel *channel) {
    if (atomic_fetch_sub(&channel->balance, 1) <= 0) {
        await_grant(channel);
    }
    if (atomic_load(&channel->closed)) {
        return NULL;
    }
    mutex_lock(&channel->consumer);
    struct mpsc_node *node = NULL;
    for (uint32_t round = 0; (node = mpsc_pop(&channel->queue)) == NULL; round++) {
        park_backoff(round);
    }
    mutex_unlock(&channel->consumer);
    return node;
}

void channel_sift(struct channel *channel, bool (*take)(void *context, struct mpsc_node *node),
                  void *context) {
    mutex_lock(&channel->consumer);
    mpsc_sift(&channel->queue, take, context);
    mutex_unlock(&channel->consumer);
}

bool channel_claim(struct channel *channel) {
    int64_t balance = atomic_load(&channel->balance);
    while (balance > 0 && !atomic_compare_exchange_weak(&channel->balance, &balance, balance - 1)) {
    }
    return balance > 0;
}

void channel_expect(struct channel *channel, bool expecting) {
    if (atomic_load(&channel->expecting) != expecting) {
        atomic_store(&channel->expecting, expecting);
        if (expecting) {
            park_wake_one(&channel->grants); /* If this misses, the send wakes one as usual. */
        }
    }
}

void channel_close(struct channel *channel, uint32_t receivers) {
    atomic_store(&channel->closed, true);
    for (uint32_t i = 0; i < receivers; i++) {
        grant(channel);
    }
}
