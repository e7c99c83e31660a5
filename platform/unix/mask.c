/* Signal masks, on pthread_sigmask. */
#include "platform/unix/mask.h"

#include <pthread.h>
#include <string.h>

#include "platform/compiler.h"

_Static_assert(sizeof(sigset_t) <= sizeof(struct signal_mask), "a set of signals fits");

static THREAD_LOCAL const struct signal_mask *attached_mask; /* Null on a thread of the host's. */

static sigset_t sigset_of(const struct signal_mask *mask) {
    sigset_t set;
    memcpy(&set, mask, sizeof set);
    return set;
}

struct signal_mask mask_of_host(void) {
    if (attached_mask != NULL) {
        return *attached_mask;
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    struct signal_mask mask = {{0}};
    memcpy(&mask, &blocked, sizeof blocked);
    return mask;
}

/* The signals of faults stay unblocked, so that the host's crash handler runs. So do a profiler's,
 * unless the host blocks them: such a signal is meant for the thread that is using the processor,
 * and if that thread blocked it, the sample would be charged to another. */
sigset_t mask_for_thread(const struct signal_mask *host_mask) {
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
    const int samples[] = {SIGPROF, SIGVTALRM};
    const sigset_t blocked_by_host = sigset_of(host_mask);
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        sigdelset(&blocked, faults[i]);
    }
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        if (!sigismember(&blocked_by_host, samples[i])) {
            sigdelset(&blocked, samples[i]);
        }
    }
    return blocked;
}

void mask_attach(const struct signal_mask *host_mask) {
    attached_mask = host_mask;
}

/* From then on the thread counts as the host's, so a later fork keeps whatever mask it has set. */
void mask_after_fork(void) {
    if (attached_mask != NULL) {
        const sigset_t blocked = sigset_of(attached_mask);
        attached_mask = NULL;
        pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    }
}
