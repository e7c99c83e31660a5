/* Signal masks, on pthread_sigmask. */
#include "platform/linux/mask.h"

#include <pthread.h>
#include <stdbool.h>

#include "platform/compiler.h"

enum { SIGNAL_LAST = 64 };

static THREAD_LOCAL const uint64_t *attached_mask; /* Null on a thread of the host's. */

static uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

static sigset_t sigset_of(uint64_t mask) {
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number <= SIGNAL_LAST; number++) {
        if (mask & signal_bit(number)) {
            sigaddset(&set, number); /* Refuses those that the C library keeps for itself. */
        }
    }
    return set;
}

uint64_t mask_of_host(void) {
    if (attached_mask != NULL) {
        return *attached_mask;
    }
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    uint64_t mask = 0;
    for (int number = 1; number <= SIGNAL_LAST; number++) {
        mask |= sigismember(&blocked, number) == 1 ? signal_bit(number) : 0;
    }
    return mask;
}

/* Faults stay unblocked, for the host's crash handler. A sampler's signal goes to the thread that
 * is using the processor, and if that blocks it another is blamed. */
sigset_t mask_for_thread(uint64_t host_mask) {
    const uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                            signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGSYS) |
                            signal_bit(SIGABRT);
    const uint64_t samples = signal_bit(SIGPROF) | signal_bit(SIGVTALRM);
    return sigset_of(~(faults | (samples & ~host_mask)));
}

void mask_attach(const uint64_t *host_mask) {
    attached_mask = host_mask;
}

/* From then on the thread is the host's, so a later fork keeps whatever mask it has set. */
void mask_after_fork(void) {
    if (attached_mask != NULL) {
        const sigset_t blocked = sigset_of(*attached_mask);
        attached_mask = NULL;
        pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    }
}
