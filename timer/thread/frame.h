/* Whose callbacks the calling thread is inside: what tells a wait for oneself from any other. */
#ifndef TIMER_THREAD_FRAME_H
#define TIMER_THREAD_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/compiler.h"
#include "timer/slot/entry.h"

struct frame {
    struct core *core;
    uint64_t id; /* The timer whose callback or release is running, or 0. */
    struct frame *outer;
    bool is_firing; /* It runs due timers. The rest describes the firing of `id`, for drains. */
    bool repeats;
    enum queue_id queue;
    int64_t due; /* On that queue's clock, or TIME_MIN for a post. */
};

extern THREAD_LOCAL struct frame *frame_innermost;

/* Frames nest. One must be left even if the thread ends inside it. */
HOT void frame_enter(struct frame *frame) {
    frame->outer = frame_innermost;
    frame_innermost = frame;
}

HOT void frame_leave(const struct frame *frame) {
    frame_innermost = frame->outer;
}

/* The first of the core's frames from `frame` outward, or null. */
const struct frame *frame_find(const struct frame *frame, const struct core *core);

static inline bool frame_is_within(const struct core *core) {
    return frame_find(frame_innermost, core) != NULL;
}

bool frame_is_running(const struct core *core, uint64_t id);

#endif
