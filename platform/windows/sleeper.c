/* The sleeper: a high-resolution waitable timer, and an event that ends the wait early.
 *
 * The timer does not run on the performance counter and may go off before the deadline, which to
 * the caller is a return for no reason. It also stands still during suspend, while the counter goes
 * on. So a long sleep sets a second timer on the wall clock, which is overdue on resuming. That one
 * can only shorten a sleep, so a step of the wall clock does no harm. */
#include "platform/sleeper.h"

#include <errno.h>
#include <stdalign.h>

#include "platform/windows/win32.h"

#define TIMER_UNIT INT64_C(100) /* In nanoseconds. */
#define STALL_MOST TIME_MS      /* The most that setting the timers may add to a sleep. */
#define RESUME_SLACK TIME_S     /* The most that a suspend adds to a sleep, once it is over. */

/* A sleeper's handles. A sleep waits for the first one, two or three of them, and each resets
 * itself when it ends a wait. */
enum { WAKE_EVENT, PRECISE_TIMER, WALL_TIMER, HANDLES };

struct sleeper {
    HANDLE handles[HANDLES];
};

int sleeper_create(struct memory *memory, enum clock_kind clock, bool on_descriptor,
                   struct sleeper **created) {
    (void)clock;
    if (on_descriptor) {
        return -ENOTSUP;
    }
    struct sleeper *sleeper = memory_allocate(memory, sizeof *sleeper, alignof(struct sleeper));
    if (sleeper == NULL) {
        return -ENOMEM;
    }
    const DWORD access = SYNCHRONIZE | TIMER_MODIFY_STATE;
    HANDLE *handles = sleeper->handles;
    handles[WAKE_EVENT] = CreateEventW(NULL, FALSE, FALSE, NULL);
    handles[WALL_TIMER] = CreateWaitableTimerExW(NULL, NULL, 0, access);
    handles[PRECISE_TIMER] =
        CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, access);
    const bool too_old = /* Before Windows 10 version 1803. */
        handles[PRECISE_TIMER] == NULL && GetLastError() == ERROR_INVALID_PARAMETER;
    if (!handles[WAKE_EVENT] || !handles[WALL_TIMER] || !handles[PRECISE_TIMER]) {
        sleeper_destroy(memory, sleeper);
        return too_old ? -ENOTSUP : -ENOMEM;
    }
    *created = sleeper;
    return 0;
}

void sleeper_destroy(struct memory *memory, struct sleeper *sleeper) {
    for (size_t i = 0; i < HANDLES; i++) {
        if (sleeper->handles[i] != NULL) {
            CloseHandle(sleeper->handles[i]);
        }
    }
    memory_free(memory, sleeper, sizeof *sleeper);
}

void sleeper_prepare_thread(void) {
}

/* In timer units, a negative `due` is a delay and a positive one is a time on the wall clock. */
static void timer_set(HANDLE timer, int64_t due) {
    SetWaitableTimer(timer, &(LARGE_INTEGER){.QuadPart = due}, 0, NULL, NULL, FALSE);
}

static int64_t wall_clock(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return (int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
}

/* Returns how many of the handles are to be waited for. */
static DWORD timers_set(const struct sleeper *sleeper, int64_t deadline) {
    if (deadline == TIME_NEVER) {
        return WAKE_EVENT + 1;
    }
    /* The wall clock is read first, so that any later suspend makes the wall timer overdue. */
    const int64_t wall_now = wall_clock();
    const int64_t delay = (int64_t)(time_between(clock_monotonic(NULL), deadline) / TIMER_UNIT) + 1;
    timer_set(sleeper->handles[PRECISE_TIMER], -delay);
    if (delay <= RESUME_SLACK / TIMER_UNIT) {
        return PRECISE_TIMER + 1;
    }
    timer_set(sleeper->handles[WALL_TIMER], wall_now + delay + RESUME_SLACK / TIMER_UNIT);
    return WALL_TIMER + 1;
}

/* The precise timer takes a delay, not an instant. If the thread stalled while it set the timer,
 * that delay is too long, so this returns at once and the caller tries the same deadline again. */
void sleeper_sleep(struct sleeper *sleeper, int64_t deadline) {
    const int64_t began = clock_monotonic(NULL);
    const DWORD count = timers_set(sleeper, deadline);
    const bool stalled = clock_monotonic(NULL) - began > STALL_MOST;
    WaitForMultipleObjects(count, sleeper->handles, FALSE, stalled ? 0 : INFINITE);
}

void sleeper_wake(struct sleeper *sleeper) {
    SetEvent(sleeper->handles[WAKE_EVENT]);
}
