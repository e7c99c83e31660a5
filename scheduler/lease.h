/* An instance's row in the store: its token, its lease and its slots. For the store thread. */
#ifndef SCHEDULER_LEASE_H
#define SCHEDULER_LEASE_H

#include "scheduler/store/store.h"

struct lease {
    struct store *store;
    int64_t length_ms;
    int64_t token;  /* 0 until it has joined. */
    int64_t end_ms; /* By steady_ms. No peer evicts it before then. */
    uint64_t slots;

    /* As of the last survey. */
    int instances, rank;
    uint64_t stored_slots; /* Ours, according to the store. */
    uint64_t free_slots;
};

enum outcome lease_join(struct lease *lease);

/* Also tells the peers how much of the log this instance has read. */
enum outcome lease_renew(struct lease *lease, int64_t position);
enum outcome lease_leave(struct lease *lease);

/* Counts the live instances, and evicts those that have expired. */
enum outcome lease_survey(struct lease *lease);

/* How many more slots it holds than its share. Negative if it lacks some. */
int lease_excess(const struct lease *lease);

/* Tells the store of the slots that have left lease->slots, and takes free ones up to its share. */
enum outcome lease_settle(struct lease *lease);

/* Returns up to `count` of `slots`, from the slot `first` on and round. */
uint64_t slots_pick(uint64_t slots, int count, int first);

#endif
