/* Borrowing SIGURG's action from a host that leaves it at the default, and giving it back. Any
 * thread may call. The host may set the action at any time, and a handler of its own always stays.
 */
#ifndef PLATFORM_LINUX_SIGURG_H
#define PLATFORM_LINUX_SIGURG_H

#include <signal.h>
#include <stdbool.h>

typedef void (*sigurg_handler)(int number, siginfo_t *info, void *context);

/* Installs `handler`, the same in every call. False, and nothing changes, if the host handles or
 * ignores the signal, or if the caller blocks it, as a host does for sigwait or signalfd. */
bool sigurg_borrow(sigurg_handler handler);

/* The last borrower to do this restores the action that the host last set. */
void sigurg_give_back(void);

/* Whether the action is the one that we installed. Async-signal-safe. */
bool sigurg_is_ours(void);

/* While it is borrowed, installs our handler again if the signal has none, without which it ends no
 * sleep. Returns whether the action was still ours. */
bool sigurg_ensure_handler(void);

/* In the child of a fork, where no borrower is left. */
void sigurg_after_fork(void);

#endif
