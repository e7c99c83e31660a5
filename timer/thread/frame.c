/* Searches each thread's chain of frames. */
#include "timer/thread/frame.h"

THREAD_LOCAL struct frame *frame_innermost;

const struct frame *frame_find(const struct frame *frame, const struct core *core) {
    while (frame != NULL && frame->core != core) {
        frame = frame->outer;
    }
    return frame;
}

bool frame_is_running(const struct core *core, uint64_t id) {
    const struct frame *frame = frame_find(frame_innermost, core);
    while (frame != NULL && frame->id != id) {
        frame = frame_find(frame->outer, core);
    }
    return frame != NULL;
}
