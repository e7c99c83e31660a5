/* Holds tasks as timers, and tracks them until they are freed.
 *
 * The tasks of one millisecond share a timer. Whichever timer goes off lets the sink take all that
 * is due, from the front of the queue. */
#include "scheduler/window.h"

#include <pthread.h>

#include "scheduler/index.h"
#include "scheduler/line.h"
#include "scheduler/queue.h"
#include "scheduler/support.h"

enum {
    FRESH_MS = 1000,   /* How long the store's word on changes is trusted. */
    UNSAVED_MS = 1000, /* How much finished work a kill may repeat. */
    TIMER_COST = 128,  /* An allowance for what the library keeps for one. */
    INDEX_COST = 16,   /* The same for a task's share of the index's buckets. */
    DROP_SLICE = 500,  /* The tasks that window_drop_slots looks at while firing waits. */
};

struct window {
    tick_service *service;
    tick_timer waker; /* For the tasks whose timers are spent, or that never had one. */
    _Atomic int64_t bytes;
    bool is_due; /* Used by the main thread: whether a timer has gone off since nothing was due. */

    /* Used by the store thread. */
    struct index index; /* Every task that is not void. */
    int64_t arrivals;
    int64_t unsaved[SLOTS]; /* How many in the index are in no checkpoint. */

    pthread_mutex_t lock; /* Guards the rest. Never held while anything blocks. */
    struct queue queue;
    struct chain finished;
    int64_t finished_ms, collected_ms; /* Of the oldest that is unsaved, or INT64_MAX. */
    int64_t permit_end_ms;
};

static bool shares_timer(const struct task *task, const struct task *neighbour) {
    return neighbour && neighbour->key.due_ms == task->key.due_ms;
}

/* For a task that leaves the queue. The last of each millisecond ends its timer. */
static void stop_waiting(struct window *window, struct task *task, const struct task *before) {
    if (task->timer.id && !shares_timer(task, before) && !shares_timer(task, task->next[0])) {
        tick_cancel(window->service, task->timer);
        window->bytes -= TIMER_COST;
    }
    task->retry = NULL;
    task->is_waiting = false;
}

/* ---- For the main thread ---- */

static void on_due(void *arg, const tick_event *event) {
    (void)event;
    ((struct window *)arg)->is_due = true;
}

static bool may_fire_locked(const struct window *window) {
    const int64_t now_ms = steady_ms();
    return now_ms < window->permit_end_ms &&
           now_ms - UNSAVED_MS < smaller(window->finished_ms, window->collected_ms);
}

bool window_may_fire(struct window *window) {
    pthread_mutex_lock(&window->lock);
    const bool may_fire = may_fire_locked(window);
    pthread_mutex_unlock(&window->lock);
    return may_fire;
}

/* Timers run on a clock that does not step, so here the wall clock has the last word. */
struct batch window_take(struct window *window, size_t count, size_t bytes, bool may_exceed) {
    if (!window->is_due)
        return (struct batch){0};
    pthread_mutex_lock(&window->lock);
    struct batch batch = {.fired_ms = wall_clock_ms()};
    struct task *task = may_fire_locked(window) ? window->queue.first[0] : NULL;
    for (size_t size = 0; task && task->key.due_ms <= batch.fired_ms;
         task = window->queue.first[0]) {
        size += line_size(task);
        if (batch.tasks.count == count || (size > bytes && (batch.tasks.first || !may_exceed))) {
            batch.has_more = true;
            break;
        }
        queue_pop(&window->queue);
        stop_waiting(window, task, NULL);
        chain_push(&batch.tasks, task);
    }
    pthread_mutex_unlock(&window->lock);
    window->is_due = batch.has_more;
    return batch;
}

void window_finish(struct window *window, struct chain *tasks) {
    if (!tasks->first)
        return;
    pthread_mutex_lock(&window->lock);
    window->finished_ms = smaller(window->finished_ms, steady_ms());
    chain_join(&window->finished, tasks);
    pthread_mutex_unlock(&window->lock);
}

/* ---- For the store thread ---- */

static void make_void(struct window *window, struct task *task) {
    index_remove(&window->index, task);
    window->unsaved[task->slot] -= !task->is_saved;
    task->is_void = true;
}

void window_free(struct window *window, struct task *task) {
    if (!task->is_void)
        make_void(window, task);
    window->bytes -= task_cost(task) + INDEX_COST;
    free(task->retry);
    free(task);
}

void window_mark_saved(struct window *window, struct task *task) {
    window->unsaved[task->slot] -= !task->is_void;
    task->is_saved = true;
}

static void remove_locked(struct window *window, struct task *task) {
    struct place place;
    queue_find(&window->queue, task->key, &place);
    queue_remove(&place);
    stop_waiting(window, task, place.before);
}

static void forget(struct window *window, struct task *task) {
    pthread_mutex_lock(&window->lock);
    const bool is_waiting = task->is_waiting;
    if (is_waiting)
        remove_locked(window, task);
    pthread_mutex_unlock(&window->lock);
    if (is_waiting)
        window_free(window, task);
    else
        make_void(window, task);
}

void window_forget(struct window *window, const char *id, size_t id_size) {
    struct task *task = index_find(&window->index, id, id_size);
    if (task)
        forget(window, task);
}

void window_forget_all(struct window *window) {
    window_cut(window, key_at(INT64_MIN));
    index_void_all(&window->index);
    memset(window->unsaved, 0, sizeof window->unsaved);
}

static void start_timer(struct window *window, struct task *task) {
    const int64_t now_ns = wall_clock_ns(); /* The service reads its clock later: none is early. */
    if (task->key.due_ms <= now_ns / TICK_MS(1))
        return;
    must_succeed(tick_after(window->service, TICK_MS(task->key.due_ms) - now_ns, on_due, window,
                            &task->timer));
    window->bytes += TIMER_COST;
}

static void insert_locked(struct window *window, struct task *task) {
    struct place place;
    task->key.tie = window->arrivals++;
    queue_find(&window->queue, task->key, &place);
    if (shares_timer(task, place.before))
        task->timer = place.before->timer;
    else
        start_timer(window, task);
    queue_insert(&place, task);
    task->is_waiting = true;
}

bool window_has(const struct window *window, const char *id, size_t id_size, uint32_t version) {
    const struct task *task = index_find(&window->index, id, id_size);
    return task && task->version == version;
}

bool window_add(struct window *window, struct task *task) {
    struct task *old = index_find(&window->index, task_id(task), task->id_size);
    if (old && old->version == task->version) {
        free(task);
        return false;
    }
    if (old)
        forget(window, old);
    index_add(&window->index, task);
    window->bytes += task_cost(task) + INDEX_COST;
    if (task->is_saved)
        return true;
    window->unsaved[task->slot]++;
    pthread_mutex_lock(&window->lock);
    insert_locked(window, task);
    pthread_mutex_unlock(&window->lock);
    return true;
}

void window_wake(struct window *window) {
    tick_reset(window->service, window->waker, 0);
}

void window_cut(struct window *window, struct key from) {
    struct place place;
    pthread_mutex_lock(&window->lock);
    queue_find(&window->queue, from, &place);
    queue_truncate(&place);
    pthread_mutex_unlock(&window->lock);
    for (struct task *task = place.at, *next; task; task = next) {
        next = task->next[0];
        stop_waiting(window, task, place.before);
        window_free(window, task);
    }
}

void window_drop_slots(struct window *window, uint64_t slots) {
    struct key from = key_at(INT64_MIN);
    for (bool has_more = true; has_more;) {
        struct chain dropped = {0};
        struct place place;
        pthread_mutex_lock(&window->lock);
        queue_find(&window->queue, from, &place);
        struct task *task = place.at;
        for (int i = 0; task && i < DROP_SLICE; i++) {
            struct task *next = task->next[0];
            if (slots & SLOT_BIT(task->slot)) {
                remove_locked(window, task);
                chain_push(&dropped, task);
            }
            task = next;
        }
        has_more = task != NULL;
        if (task)
            from = task->key;
        pthread_mutex_unlock(&window->lock);
        while ((task = chain_pop(&dropped)))
            window_free(window, task);
    }
}

/* The first task stays, or one that is larger than `bytes` could never fire. */
void window_shrink(struct window *window, int64_t bytes, int64_t *due_ms) {
    while (window->bytes > bytes) {
        struct place place;
        pthread_mutex_lock(&window->lock);
        queue_find(&window->queue, (struct key){INT64_MAX, INT64_MAX}, &place);
        const bool may_drop = place.before && place.before != window->queue.first[0];
        pthread_mutex_unlock(&window->lock);
        if (!may_drop)
            return;
        *due_ms = smaller(*due_ms, place.before->key.due_ms);
        window_cut(window, place.before->key);
    }
}

size_t window_peek(struct window *window, int64_t due_ms, const struct task **tasks, size_t count) {
    size_t listed = 0;
    pthread_mutex_lock(&window->lock);
    for (const struct task *task = window->queue.first[0];
         task && task->key.due_ms <= due_ms && listed < count; task = task->next[0])
        tasks[listed++] = task;
    pthread_mutex_unlock(&window->lock);
    return listed;
}

struct chain window_collect(struct window *window, int64_t *since_ms) {
    struct chain tasks = {0};
    pthread_mutex_lock(&window->lock);
    chain_join(&tasks, &window->finished);
    *since_ms = window->finished_ms;
    window->collected_ms = smaller(window->collected_ms, window->finished_ms);
    window->finished_ms = INT64_MAX;
    pthread_mutex_unlock(&window->lock);
    return tasks;
}

void window_set_unsaved(struct window *window, int64_t since_ms) {
    pthread_mutex_lock(&window->lock);
    window->collected_ms = since_ms;
    pthread_mutex_unlock(&window->lock);
    window_wake(window);
}

void window_permit(struct window *window, int64_t followed_ms, int64_t lease_end_ms) {
    pthread_mutex_lock(&window->lock);
    window->permit_end_ms = smaller(followed_ms + FRESH_MS, lease_end_ms);
    pthread_mutex_unlock(&window->lock);
    window_wake(window);
}

uint64_t window_busy_slots(const struct window *window) {
    uint64_t slots = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        if (window->unsaved[slot])
            slots |= SLOT_BIT(slot);
    return slots;
}

int64_t window_bytes(const struct window *window) {
    return window->bytes;
}

int64_t window_first_due_ms(struct window *window) {
    pthread_mutex_lock(&window->lock);
    const struct task *first = window->queue.first[0];
    const int64_t due_ms = first ? first->key.due_ms : INT64_MAX;
    pthread_mutex_unlock(&window->lock);
    return due_ms;
}

struct window *window_create(tick_service *service) {
    struct window *window = must_have(malloc(sizeof *window));
    *window = (struct window){.service = service,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .finished_ms = INT64_MAX,
                              .collected_ms = INT64_MAX};
    const tick_spec spec = {.callback = on_due, .arg = window, .flags = TICK_DISARMED};
    must_succeed(tick_schedule(service, &spec, &window->waker));
    return window;
}
