/* Whose callbacks the calling thread is inside: what tells a wait for oneself from any other. */
#ifndef TIMER_THREAD_FRAME_H
#define TIMER_THREAD_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/compiler.h"

struct frame {
    struct core *core;
    uint64_t id; /* The timer whose callback or release is running, or 0. */
    struct frame *outer;
    int64_t repeat_due; /* On the service's clock, if this is a repeating timer's firing; or 0. */
    bool is_firing;     /* It runs due timers. */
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
