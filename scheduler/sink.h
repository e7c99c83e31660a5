/* Where due tasks go: a file, a stream or a worker. A process has one sink, which the main thread
 * drives. It takes tasks from the window, and hands each back once it has been delivered. */
#ifndef SCHEDULER_SINK_H
#define SCHEDULER_SINK_H

#include <poll.h>

#include "scheduler/options.h"
#include "scheduler/window.h"

enum { MAX_BATCH = 64 * 1024 };

/* What the next step should wait for, beside a timer or a signal. */
struct wait {
    struct pollfd input, output;
    int timeout_ms; /* Or -1. */
};

struct sink {
    /* Returns false after a failure, which it has reported. */
    bool (*open)(struct window *window, const struct options *options);
    /* Does a bounded amount of work, and never waits for a reader. Once `is_stopping` it takes no
     * more tasks. Returns whether any is still out. */
    bool (*step)(bool is_stopping, struct wait *wait);
    void (*close)(void); /* Or null. */
    /* Null, or for any thread: makes what has been handed back durable, or returns false. */
    bool (*sync)(void);
    int stop_ms; /* How long a stop waits for the tasks that are out. */
};

extern const struct sink file_sink, stream_sink, worker_sink;

/* What any thread may know about the sink. */
extern struct sink_state {
    atomic_bool has_failed;
    atomic_bool is_blocked;    /* It could not deliver a task now, and none is being worked on. */
    _Atomic uint64_t progress; /* Changes when anything is written or read. */
} sink_state;

/* Reports the first failure of standard output, and returns false. */
bool sink_fail(int error);

/* Shortens the wait to `timeout_ms`. */
void wait_at_most(struct wait *wait, int64_t timeout_ms);

#endif
