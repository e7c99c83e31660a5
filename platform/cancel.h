/* Keeping pthread_cancel from ending a thread in the middle of the library's work. A request that
 * comes meanwhile stays pending until the host's next cancellation point. Any thread may call. */
#ifndef PLATFORM_CANCEL_H
#define PLATFORM_CANCEL_H

#if defined(_WIN32)
static inline int cancel_disable(void) {
    return 0;
}

static inline void cancel_restore(int state) {
    (void)state;
}
#else
#include <pthread.h>

/* Returns the state to pass to cancel_restore. Pairs of the two calls may nest. */
static inline int cancel_disable(void) {
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void cancel_restore(int state) {
    pthread_setcancelstate(state, &state);
}
#endif

#endif
