/* Measures how late callbacks start. Every firing is counted. In a burst the clock is read less
 * often while the lateness holds steady, and each reading stands for the firings up to the next
 * reading. */
#ifndef TIMER_DISPATCH_LATENESS_H
#define TIMER_DISPATCH_LATENESS_H

#include "executor/job.h"
#include "timer/thread/local.h"

enum { LATENESS_STRIDE_MOST = 32, LATENESS_STEADY_SHARE = 8 };

/* The lateness that one thread last measured in one batch. A zeroed struct asks for a new
 * sample. */
struct lateness {
    uint64_t late_us;
    uint32_t bucket;
    uint32_t stride; /* The number of entries from one sample to the next. */
    uint32_t left;
};

HOT void lateness_set(struct lateness *lateness, int64_t deadline, int64_t now) {
    lateness->late_us = time_between(deadline, now) / TIME_US;
    const uint32_t bits = lateness->late_us == 0 ? 0 : bit_highest(lateness->late_us) + 1;
    lateness->bucket = bits < LATENESS_BUCKETS ? bits : LATENESS_BUCKETS - 1;
}

/* Every firing of a short batch gets a reading of its own, unless the batch may still grow. */
HOT void lateness_sample(struct lateness *lateness, int64_t deadline, int64_t now,
                         const struct items *batch) {
    const bool is_short = items_count(batch) <= LATENESS_STRIDE_MOST && !items_are_open(batch);
    const uint64_t before = lateness->late_us;
    lateness_set(lateness, deadline, now);
    const uint64_t change =
        lateness->late_us > before ? lateness->late_us - before : before - lateness->late_us;
    if (is_short || lateness->stride == 0 || change > before / LATENESS_STEADY_SHARE) {
        lateness->stride = 1;
    } else if (lateness->stride < LATENESS_STRIDE_MOST) {
        lateness->stride *= 2;
    }
    lateness->left = lateness->stride;
}

HOT void lateness_count(const struct lateness *lateness, struct local *local) {
    local_count(local, COUNT_LATENESS_BUCKET + lateness->bucket, 1);
    local_count(local, COUNT_LATENESS_US, (int64_t)lateness->late_us);
}

#endif
