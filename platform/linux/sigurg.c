/* SIGURG's action, which all services of a process share. */
#include "platform/linux/sigurg.h"

#include <pthread.h>
#include <stddef.h>

#include "platform/mutex.h"

static _Atomic sigurg_handler our_handler;
static struct mutex action_lock;
static uint32_t borrowers;           /* Guarded by action_lock. */
static struct sigaction host_action; /* The one that ours replaced. Guarded by action_lock. */

static struct sigaction action_read(void) {
    struct sigaction action;
    sigaction(SIGURG, NULL, &action);
    return action;
}

static bool action_has_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool action_calls_us(const struct sigaction *action) {
    return action_has_handler(action) && action->sa_sigaction == atomic_load(&our_handler);
}

/* An action cannot be compared and swapped, so one that the host set since our look is put back. */
static void action_install_locked(void) {
    struct sigaction found = action_read();
    if (!action_has_handler(&found)) {
        const struct sigaction ours = {.sa_sigaction = atomic_load(&our_handler),
                                       .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
        sigaction(SIGURG, &ours, &found);
        if (action_has_handler(&found)) {
            sigaction(SIGURG, &found, NULL);
        } else {
            host_action = found;
        }
    }
}

static void action_restore_locked(void) {
    struct sigaction found = action_read();
    if (action_calls_us(&found)) {
        sigaction(SIGURG, &host_action, &found);
        if (!action_calls_us(&found) && found.sa_handler != host_action.sa_handler) {
            sigaction(SIGURG, &found, NULL);
        }
    }
}

bool sigurg_borrow(sigurg_handler handler) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    atomic_store(&our_handler, handler);
    mutex_lock(&action_lock);
    const struct sigaction found = action_read();
    const bool is_free =
        !sigismember(&blocked, SIGURG) && (found.sa_handler == SIG_DFL || action_calls_us(&found));
    if (is_free) {
        borrowers++;
        action_install_locked();
    }
    mutex_unlock(&action_lock);
    return is_free;
}

void sigurg_give_back(void) {
    mutex_lock(&action_lock);
    if (--borrowers == 0) {
        action_restore_locked();
    }
    mutex_unlock(&action_lock);
}

/* A host that saves and restores our handler with signal() drops the flag. */
bool sigurg_is_ours(void) {
    const struct sigaction found = action_read();
    return action_calls_us(&found) && (found.sa_flags & SA_SIGINFO);
}

bool sigurg_ensure_handler(void) {
    if (sigurg_is_ours()) {
        return true;
    }
    mutex_lock(&action_lock);
    if (borrowers > 0) {
        action_install_locked();
    }
    mutex_unlock(&action_lock);
    return false;
}

void sigurg_after_fork(void) {
    atomic_store(&action_lock.state, MUTEX_FREE);
    borrowers = 0;
    action_restore_locked();
}
