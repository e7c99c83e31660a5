/* The window: the tasks in memory, and the timers of those that wait. It is all that the store
 * thread and the main thread share. */
#ifndef SCHEDULER_WINDOW_H
#define SCHEDULER_WINDOW_H

#include "scheduler/task.h"

struct window;

/* The main thread must poll the service. */
struct window *window_create(tick_service *service);

/* ---- For the main thread ---- */

struct batch {
    struct chain tasks;
    int64_t fired_ms;
    bool has_more; /* Whether a due task was left behind. */
};

/* Takes due tasks, oldest first: up to `count`, whose lines fit in `bytes`. With `may_exceed`, the
 * first is taken whatever its size. */
struct batch window_take(struct window *window, size_t count, size_t bytes, bool may_exceed);

/* Whether a task that is out may be delivered once more. */
bool window_may_fire(struct window *window);

/* Hands back tasks that were out, each with its `retry` set. */
void window_finish(struct window *window, struct chain *tasks);

/* ---- For the store thread ---- */

/* Whether it holds this version of the task, in any state. */
bool window_has(const struct window *window, const char *id, size_t id_size, uint32_t version);

/* Takes a task, in place of any other version. It waits unless `is_saved`. Returns false, and frees
 * it, if the window has that version. Call window_wake afterwards. */
bool window_add(struct window *window, struct task *task);
void window_wake(struct window *window);

/* Drops the task with this id if it waits, and otherwise makes it void. */
void window_forget(struct window *window, const char *id, size_t id_size);
void window_forget_all(struct window *window);

/* These drop waiting tasks: from a key on, or of some slots. */
void window_cut(struct window *window, struct key from);
void window_drop_slots(struct window *window, uint64_t slots);

/* Drops the latest waiting tasks until it takes at most `bytes`, and lowers *due_ms to theirs. */
void window_shrink(struct window *window, int64_t bytes, int64_t *due_ms);

/* Lists up to `count` of the first waiting tasks that are due by `due_ms`. Returns how many. */
size_t window_peek(struct window *window, int64_t due_ms, const struct task **tasks, size_t count);

/* Takes the finished tasks, and stores when the first of them finished, or INT64_MAX. They count as
 * unsaved until the next window_set_unsaved. */
struct chain window_collect(struct window *window, int64_t *since_ms);

/* Says when the oldest collected task that is still unsaved finished, or INT64_MAX. Firing stops a
 * second after that. */
void window_set_unsaved(struct window *window, int64_t since_ms);

/* For a collected task. */
void window_mark_saved(struct window *window, struct task *task);
void window_free(struct window *window, struct task *task);

/* Lets it fire for a second from `followed_ms`, when the store was last asked for changes, but not
 * after `lease_end_ms`. Times are by steady_ms. */
void window_permit(struct window *window, int64_t followed_ms, int64_t lease_end_ms);

/* The slots with a task that is neither void nor saved. */
uint64_t window_busy_slots(const struct window *window);

/* The memory that its tasks and timers take. */
int64_t window_bytes(const struct window *window);

/* When the first waiting task is due, or INT64_MAX. */
int64_t window_first_due_ms(struct window *window);

#endif
