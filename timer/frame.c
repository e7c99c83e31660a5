/* Each thread's chain of frames. */
#include "timer/frame.h"

#include "platform/compiler.h"

static THREAD_LOCAL struct frame *innermost;

void frame_enter(struct frame *frame) {
    frame->outer = innermost;
    innermost = frame;
}

void frame_leave(const struct frame *frame) {
    innermost = frame->outer;
}

bool frame_is_within(const tick_service *service) {
    const struct frame *frame = innermost;
    while (frame != NULL && frame->service != service) {
        frame = frame->outer;
    }
    return frame != NULL;
}

bool frame_is_running(const tick_service *service, uint64_t id) {
    const struct frame *frame = innermost;
    while (frame != NULL && (frame->service != service || frame->id != id)) {
        frame = frame->outer;
    }
    return frame != NULL;
}
