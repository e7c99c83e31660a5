/* An instance's standing in the store: its token, its lease and its share of the slots. */
#ifndef SCHEDULER_LEASE_H
#define SCHEDULER_LEASE_H

#include <tickpool.h>

#include "scheduler/store/store.h"

struct lease {
    struct store *store;
    tick_service *service;
    int64_t length_ms;

    int64_t token;  /* 0 until it has joined. */
    char *snapshot; /* The last that the store gave it, or null. */
    tick_ns end;    /* No later than the database thinks. */
    uint64_t slots; /* Those that it works on. */
    int instances;  /* Live ones, at the last survey. */
};

/* Sets of slots. */
struct survey {
    uint64_t held;
    uint64_t wanted; /* Its share, less those that another instance still holds. */
};

enum outcome lease_join(struct lease *lease);

/* Extends the lease, unless the token has been evicted. */
enum outcome lease_renew(struct lease *lease);

/* Gives up the token and the slots. */
enum outcome lease_leave(struct lease *lease);

/* Evicts the instances that have expired, and sees how the slots stand. */
enum outcome lease_survey(struct lease *lease, struct survey *survey);

/* Takes those of the slots that are free, and gives all others back. */
enum outcome lease_take(struct lease *lease, uint64_t slots);

#endif
