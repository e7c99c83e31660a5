/* The run queue's parking. A receiver claims a node by the count before it pops one, so a queue
 * that only looks empty is waited out, never parked on.
 *
 *   sender                        receiver
 *   raise `available`             raise `sleepers`
 *   load `sleepers`               load `available`       At least one side sees the other.
 *
 * One wake-up is under way at a time. Whoever gets it clears `notified`, claims a node, and wakes
 * the next receiver if more remain. So a worker that keeps posting to itself makes few system
 * calls.
 */
#include "executor/channel.h"

static void channel_notify(struct channel *channel) {
    if (atomic_load(&channel->sleepers) > 0 && !atomic_load(&channel->spinning) &&
        !atomic_load(&channel->notified) && !atomic_exchange(&channel->notified, true)) {
        park_wake_one(&channel->notified);
    }
}

static bool channel_is_idle(const struct channel *channel) {
    return atomic_load(&channel->available) == 0 && !atomic_load(&channel->closed);
}

static void stand_back(uint32_t rounds) {
    for (uint32_t round = 0; round < rounds; round++) {
        cpu_relax();
    }
}

/* First it stands back for a moment, and for longer if senders are at work. So posts collect in one
 * job, and a worker that posts to itself keeps its chain on one core. Then it yields rather than
 * pauses: the sender may be spinning on the same processor. */
static void channel_spin(struct channel *channel) {
    atomic_store_explicit(&channel->sent, false, memory_order_relaxed);
    stand_back(IDLE_SPINS);
    if (atomic_load_explicit(&channel->sent, memory_order_relaxed) &&
        !atomic_load(&channel->expecting)) {
        stand_back(COLLECTING_SPINS);
    }
    while (channel_is_idle(channel) && atomic_load(&channel->expecting)) {
        park_yield();
    }
    atomic_store(&channel->spinning, false);
}

static void channel_park(struct channel *channel) {
    atomic_fetch_add(&channel->sleepers, 1);
    if (channel_is_idle(channel)) {
        park_wait(&channel->notified, false, TIME_NEVER);
    }
    atomic_fetch_sub(&channel->sleepers, 1);
    atomic_store(&channel->notified, false);
}

void channel_init(struct channel *channel) {
    mpsc_init(&channel->queue);
}

void channel_send(struct channel *channel, struct mpsc_node *node) {
    mpsc_push(&channel->queue, node);
    atomic_fetch_add(&channel->available, 1);
    atomic_store_explicit(&channel->sent, true, memory_order_relaxed);
    channel_notify(channel);
}

bool channel_claim(struct channel *channel) {
    int64_t available = atomic_load(&channel->available);
    while (available > 0 &&
           !atomic_compare_exchange_weak(&channel->available, &available, available - 1)) {
    }
    if (available > 1) {
        channel_notify(channel);
    }
    return available > 0;
}

bool channel_await(struct channel *channel) {
    for (bool first = true; !channel_claim(channel); first = false) {
        if (atomic_load(&channel->closed)) {
            channel_notify(channel);
            return false;
        }
        if ((first || atomic_load(&channel->expecting)) &&
            !atomic_exchange(&channel->spinning, true)) {
            channel_spin(channel);
        } else {
            channel_park(channel);
        }
    }
    return true;
}

struct mpsc_node *channel_pop_locked(struct channel *channel) {
    struct mpsc_node *node = NULL;
    for (uint32_t round = 0; (node = mpsc_pop(&channel->queue)) == NULL; round++) {
        park_backoff(round);
    }
    if (channel->purged == node || channel->purged == &channel->queue.filler) {
        channel->purged = NULL;
    }
    return node;
}

struct mpsc_node *channel_purge(struct channel *channel, size_t budget,
                                size_t (*weigh)(void *context, struct mpsc_node *node,
                                                bool *is_stale),
                                void *context) {
    struct mpsc_node *stale = NULL;
    mutex_lock(&channel->consumer);
    struct mpsc_node *kept = channel->purged != NULL ? channel->purged : channel->queue.oldest;
    struct mpsc_node *node = NULL;
    for (size_t spent = 0; spent < budget && (node = mpsc_after(kept)) != NULL;) {
        bool is_stale = false;
        spent += node != &channel->queue.filler ? weigh(context, node, &is_stale) : 0;
        if (is_stale && channel_claim(channel)) {
            mpsc_remove_after(kept);
            atomic_store_explicit(&node->next, stale, memory_order_relaxed);
            stale = node;
        } else {
            kept = node;
        }
    }
    channel->purged = node != NULL ? kept : NULL;
    mutex_unlock(&channel->consumer);
    return stale;
}

void channel_expect(struct channel *channel, bool expecting) {
    if (atomic_load(&channel->expecting) != expecting) {
        atomic_store(&channel->expecting, expecting);
        if (expecting) {
            channel_notify(channel); /* If this misses, the send wakes one as usual. */
        }
    }
}

void channel_close(struct channel *channel) {
    atomic_store(&channel->closed, true);
    channel_notify(channel);
}
