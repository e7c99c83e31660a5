/* The queue that a baseline puts behind the mutex of locked.c. */
#ifndef BENCH_LOCKED_H
#define BENCH_LOCKED_H

#include "bench/peers/peer.h"

/* The first member of the queue's struct peer_timer. */
struct call {
    void (*callback)(void *arg);
    void *arg;
};

/* Starts the thread, which passes the argument of each due timer to `callback`. Unless the adapter
 * has a peer_start of its own, that is timer_fired. */
void locked_start(void (*callback)(void *arg));

/* Adds the timer, or moves it if it is queued. */
void queue_set_locked(struct peer_timer *timer, int64_t deadline);

/* Does nothing if the timer is not queued. */
void queue_remove_locked(struct peer_timer *timer);

/* Removes and returns a due timer, if there is one. */
struct peer_timer *queue_take_locked(int64_t now);

/* When there may next be work, or INT64_MAX. */
int64_t queue_next_locked(void);

#endif
