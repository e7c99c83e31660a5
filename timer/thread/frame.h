/* Frames record which callbacks and releases the calling thread is inside. That is how a thread
 * that would wait for itself is told from one that waits for another thread. */
#ifndef TIMER_THREAD_FRAME_H
#define TIMER_THREAD_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/compiler.h"
#include "timer/slot/entry.h"

struct frame {
    struct core *core;
    uint64_t id; /* The id of the timer whose callback or release is running, or 0. */
    struct frame *outer;
    /* The frame runs due timers. Only then do the fields below describe the firing of `id`, which
     * drains need to know. */
    bool is_firing;
    bool repeats;
    enum queue_id queue;
    int64_t due; /* The firing's deadline on the clock of `queue`, or TIME_MIN for a post. */
};

extern THREAD_LOCAL struct frame *frame_innermost;

/* Frames nest. The caller must call frame_leave even if the thread ends inside the frame. */
HOT void frame_enter(struct frame *frame) {
    frame->outer = frame_innermost;
    frame_innermost = frame;
}

HOT void frame_leave(const struct frame *frame) {
    frame_innermost = frame->outer;
}

/* Returns the first frame that belongs to `core`, from `frame` outward, or null. */
const struct frame *frame_find(const struct frame *frame, const struct core *core);

static inline bool frame_is_within(const struct core *core) {
    return frame_find(frame_innermost, core) != NULL;
}

bool frame_is_running(const struct core *core, uint64_t id);

#endif
