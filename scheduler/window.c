/* Holds tasks as timers, and fires them.
 *
 * The tasks of one millisecond share a timer. Whichever timer goes off writes all that is due, from
 * the front of the queue, so what has fired is always a prefix, which one key can describe. */
#include "scheduler/window.h"

#include <pthread.h>
#include <stdatomic.h>

#include "scheduler/line.h"
#include "scheduler/output.h"
#include "scheduler/queue.h"
#include "scheduler/support.h"

enum {
    FRESH_MS = 1000,   /* How long the store's word on changes is trusted. */
    UNSAVED_MS = 1000, /* How much firing a kill may repeat. */
    LATE_MS = 50,
    RECHECK_MS = 10,  /* How often a firing that waits for the reader looks up. */
    TIMER_COST = 128, /* An allowance for what the library keeps for one. */
};

struct window {
    tick_service *service;
    struct positions *positions;
    tick_timer waker; /* For the tasks whose timers are spent, or that never had one. */
    _Atomic int64_t bytes;
    atomic_bool is_closed;
    char batch_text[MAX_BATCH]; /* The output lane's. */

    pthread_mutex_t lock; /* Guards the rest. Never held while anything blocks. */
    struct queue queue;
    uint64_t slots;
    char *snapshot;
    tick_ns permit_end;
};

/* Tasks that leave the queue to be written together. */
struct batch {
    struct task *first, *last;
    int64_t fired_ms;
    struct lines lines; /* Empty if there is one task, and its line is too long for it. */
};

/* One instant on both clocks. */
struct instant {
    int64_t wall_ns;
    tick_ns now;
};

static bool shares_timer(const struct task *task, const struct task *neighbour) {
    return neighbour && neighbour->key.due_ms == task->key.due_ms;
}

/* Frees a chain of tasks that have left the queue. The last of each millisecond ends its timer. */
static void release(struct window *window, struct task *task) {
    int64_t cost = 0;
    while (task) {
        struct task *next = task->next[0];
        if (task->timer.id && !shares_timer(task, next)) {
            tick_cancel(window->service, task->timer);
            cost += TIMER_COST;
        }
        cost += task_cost(task);
        free(task);
        task = next;
    }
    window->bytes -= cost;
}

/* Ends a chain at `last`, and leaves the timer to a neighbour that stays in the queue. */
static void detach(struct task *last, const struct task *before) {
    if (shares_timer(last, before) || shares_timer(last, last->next[0]))
        last->timer = (tick_timer){0};
    last->next[0] = NULL;
}

/* ---- Firing, in the output lane ---- */

/* Takes in the due tasks that fit in one write. Timers run on a clock that does not step, so here
 * the wall clock has the last word. */
static void fill_batch(struct batch *batch) {
    for (struct task *task = batch->first; task && task->key.due_ms <= batch->fired_ms;
         task = task->next[0]) {
        if (batch->lines.size + line_size(task) > batch->lines.capacity) {
            if (!batch->last)
                batch->last = task;
            return;
        }
        line_append(&batch->lines, task, batch->fired_ms);
        batch->last = task;
    }
}

static bool take_batch(struct window *window, struct batch *batch) {
    pthread_mutex_lock(&window->lock);
    *batch = (struct batch){
        .first = window->queue.first[0],
        .fired_ms = wall_clock_ms(),
        .lines = {.text = window->batch_text, .capacity = output_batch_size()},
    };
    fill_batch(batch);
    /* Asked after the formatting, to leave a pause of the process little room before the write. */
    const tick_ns now = tick_now(window->service);
    const bool is_taken = batch->last && now < window->permit_end &&
                          now - TICK_MS(UNSAVED_MS) < positions_unsaved_since(window->positions);
    if (is_taken) {
        queue_pop_through(&window->queue, batch->last->key);
        detach(batch->last, NULL);
        positions_begin(window->positions,
                        (struct position){window->slots, batch->last->key, window->snapshot}, now);
    }
    pthread_mutex_unlock(&window->lock);
    return is_taken;
}

static void write_batch(struct window *window, struct batch *batch) {
    if (batch->lines.size)
        line_flush(&batch->lines);
    else
        batch->lines.delivered = line_write_long(batch->first, batch->fired_ms);
    const struct key *reached = NULL;
    const struct task *task = batch->first;
    for (size_t i = 0; task && i < batch->lines.delivered; i++, task = task->next[0])
        reached = &task->key;
    positions_end(window->positions, reached);
    release(window, batch->first);
}

static void on_due(void *arg, const tick_event *event) {
    (void)event;
    struct window *window = arg;
    while (!window->is_closed && !output_has_failed()) {
        struct batch batch;
        if (!output_wait(RECHECK_MS))
            continue;
        if (!take_batch(window, &batch))
            return;
        write_batch(window, &batch);
    }
}

/* ---- Filling, in the store lane ---- */

static void start_timer(struct window *window, struct task *task, struct instant instant) {
    const tick_spec spec = {.callback = on_due,
                            .arg = window,
                            .when = instant.now + (TICK_MS(task->key.due_ms) - instant.wall_ns),
                            .lane = OUTPUT_LANE,
                            .flags = TICK_ABSOLUTE};
    must_succeed(tick_schedule(window->service, &spec, &task->timer));
    window->bytes += TIMER_COST;
}

static void insert_locked(struct window *window, struct task *task, struct instant instant) {
    struct place place;
    queue_find(&window->queue, task->key, &place);
    if (shares_timer(task, place.before))
        task->timer = place.before->timer;
    else if (shares_timer(task, place.at))
        task->timer = place.at->timer;
    else if (task->key.due_ms > instant.wall_ns / TICK_MS(1))
        start_timer(window, task, instant);
    queue_insert(&place, task);
    window->bytes += task_cost(task);
}

static void remove_locked(struct window *window, struct key key) {
    struct place place;
    queue_find(&window->queue, key, &place);
    if (!place.at || key_precedes(key, place.at->key))
        return;
    queue_remove(&place);
    detach(place.at, place.before);
    release(window, place.at);
}

/* Returns the chain of the tasks after `end`, for release. */
static struct task *cut_locked(struct window *window, struct key end) {
    struct place place;
    queue_find(&window->queue, end, &place);
    if (place.at && !key_precedes(end, place.at->key))
        queue_find(&window->queue, (struct key){end.due_ms, end.revision + 1}, &place);
    queue_truncate(&place);
    for (struct task *task = place.at; task && shares_timer(task, place.before);
         task = task->next[0])
        task->timer = (tick_timer){0};
    return place.at;
}

static void cut(struct window *window, struct key end) {
    pthread_mutex_lock(&window->lock);
    struct task *dropped = cut_locked(window, end);
    pthread_mutex_unlock(&window->lock);
    release(window, dropped);
}

void window_apply(struct window *window, struct page *page, uint64_t slots, const char *snapshot) {
    struct instant instant = {.wall_ns = wall_clock_ns()};
    instant.now = tick_now(window->service); /* Read second, so that no timer is early. */
    char *copy = must_have(strdup(snapshot));

    pthread_mutex_lock(&window->lock);
    struct task *dropped = cut_locked(window, page->end);
    for (struct change *change = page->changes; change < page->changes + page->count; change++) {
        if (change->task)
            insert_locked(window, change->task, instant);
        else
            remove_locked(window, change->key);
        change->task = NULL;
    }
    window->slots = slots;
    free(window->snapshot);
    window->snapshot = copy;
    pthread_mutex_unlock(&window->lock);

    tick_reset(window->service, window->waker, 0);
    release(window, dropped);
}

void window_clear(struct window *window) {
    cut(window, KEY_BEFORE_ALL);
}

/* The first task stays, or one that is larger than `bytes` could never fire. */
void window_shrink(struct window *window, int64_t bytes, struct key *end) {
    while (window->bytes > bytes) {
        struct place place;
        pthread_mutex_lock(&window->lock);
        queue_find(&window->queue, (struct key){INT64_MAX, INT64_MAX}, &place);
        const bool may_drop = place.before && place.before != window->queue.first[0];
        if (may_drop)
            *end = key_before(place.before->key);
        pthread_mutex_unlock(&window->lock);
        if (!may_drop)
            return;
        cut(window, *end);
    }
}

int64_t window_bytes(const struct window *window) {
    return window->bytes;
}

void window_permit(struct window *window, tick_ns followed, tick_ns lease_end) {
    pthread_mutex_lock(&window->lock);
    window->permit_end = smaller(followed + TICK_MS(FRESH_MS), lease_end);
    pthread_mutex_unlock(&window->lock);
    tick_reset(window->service, window->waker, 0);
}

bool window_is_late(struct window *window) {
    pthread_mutex_lock(&window->lock);
    const struct task *first = window->queue.first[0];
    const bool is_late = first && first->key.due_ms < wall_clock_ms() - LATE_MS;
    pthread_mutex_unlock(&window->lock);
    return is_late;
}

struct window *window_create(tick_service *service, struct positions *positions) {
    struct window *window = must_have(malloc(sizeof *window));
    *window = (struct window){
        .service = service, .positions = positions, .lock = PTHREAD_MUTEX_INITIALIZER};
    const tick_spec spec = {
        .callback = on_due, .arg = window, .lane = OUTPUT_LANE, .flags = TICK_DISARMED};
    must_succeed(tick_schedule(service, &spec, &window->waker));
    return window;
}

void window_close(struct window *window) {
    window->is_closed = true;
    window_clear(window);
}

void window_destroy(struct window *window) {
    free(window->snapshot);
    free(window);
}
