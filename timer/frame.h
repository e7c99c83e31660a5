/* Whose callbacks the calling thread is inside: what tells a wait for oneself from any other. */
#ifndef TIMER_FRAME_H
#define TIMER_FRAME_H

#include <tickpool.h>

struct frame {
    tick_service *service;
    uint64_t id; /* The timer whose callback or release is running, or 0. */
    struct frame *outer;
};

/* Frames nest. One must be left even if the thread ends inside it. */
void frame_enter(struct frame *frame);
void frame_leave(const struct frame *frame);

bool frame_is_within(const tick_service *service);
bool frame_is_running(const tick_service *service, uint64_t id);

#endif
