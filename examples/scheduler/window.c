/* Loads tasks into tickpool, fires them and checkpoints them.
 *
 * A refresh compares the keys in the store with those in memory. It keeps no cursor, so it makes no
 * difference how a task was changed or how late that was committed. */
#include "examples/scheduler/window.h"

#include <stdatomic.h>
#include <stdio.h>

#include "examples/scheduler/output.h"
#include "examples/scheduler/support.h"

enum {
    TASKS_PER_SLOT = 512,
    MAX_BYTES = 16 * 1024 * 1024, /* Of ids and payloads; the last task may overshoot. */
    FRESH_MS = 1000,              /* How long a refresh is trusted. */
    RECHECK_MS = 10,              /* How often a firing that is held up looks again. */
    MAX_KEY = 48,
};

/*  WAITING -> WRITING -> WRITTEN      in the output lane
 *  WRITTEN -> CHECKPOINTED            in the store lane; it is freed once a scan lacks it
 *  WAITING -> DROPPED                 in the store lane; races with the first, hence the CAS */
enum state { WAITING, WRITING, WRITTEN, CHECKPOINTED, DROPPED };

struct task {
    char key[MAX_KEY]; /* First, so that a pointer to a key can stand for a task in a search. */
    struct window *window;
    tick_timer timer;
    int64_t due_ms;
    char *id, *payload; /* As JSON. Freed by the output lane once written. */
    _Atomic enum state state;
    uint8_t slot;
    bool in_scan;
};

struct window {
    tick_service *service;
    struct store *store;
    struct task **tasks; /* Sorted by key. */
    size_t count, capacity;
    bool is_behind;
    _Atomic tick_ns valid_until; /* Written by the store lane, read by the output lane. */
};

/* A JSON array of keys. */
struct key_list {
    FILE *stream;
    char *text;
    size_t size, count;
};

struct refresh {
    struct window *window;
    struct key_list missing;
    int64_t bytes;
    int64_t wall_ns; /* One instant on both clocks. */
    tick_ns now;
};

static void key_list_add(struct key_list *list, const char *key) {
    if (!list->stream)
        list->stream = must_have(open_memstream(&list->text, &list->size));
    fputc(list->count++ ? ',' : '[', list->stream);
    fputs(key, list->stream);
}

/* Returns the text, which the caller frees, or null if there is no key. */
static char *key_list_finish(struct key_list *list) {
    if (!list->stream)
        return NULL;
    fputc(']', list->stream);
    const bool complete = !ferror(list->stream);
    return must_have(fclose(list->stream) == 0 && complete ? list->text : NULL);
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void task_free_text(struct task *task) {
    free(task->id);
    free(task->payload);
    task->id = task->payload = NULL;
}

static void task_fire(void *arg, const tick_event *event) {
    struct task *task = arg;
    /* Wait for the reader, and for a valid lease. Only the output lane is held up meanwhile. */
    for (;;) {
        if (!tick_is_current(event))
            return;
        if (!output_wait(RECHECK_MS) && !output_has_failed())
            continue;
        if (tick_now(event->service) < task->window->valid_until)
            break;
        nanosleep(&(struct timespec){.tv_nsec = TICK_MS(RECHECK_MS)}, NULL);
    }
    const int64_t now_ms = wall_clock_ms();
    if (now_ms < task->due_ms) { /* The wall clock has stepped back. */
        tick_reset(event->service, event->timer, TICK_MS(RECHECK_MS));
        return;
    }
    if (atomic_compare_exchange_strong(&task->state, &(enum state){WAITING}, WRITING) &&
        output_write(task->id, task->due_ms, now_ms, task->payload)) {
        task_free_text(task);
        task->state = WRITTEN;
    }
}

/* Frees the tasks that the scan lacked, except those that a checkpoint has yet to cover. */
static void sweep(struct window *window) {
    size_t kept = 0;
    for (size_t i = 0; i < window->count; i++) {
        struct task *task = window->tasks[i];
        enum state state = WAITING;
        if (!task->in_scan && (atomic_compare_exchange_strong(&task->state, &state, DROPPED) ||
                               state == CHECKPOINTED)) {
            must_succeed(tick_cancel_wait(window->service, task->timer, TICK_NEVER, NULL));
            task_free_text(task);
            free(task);
        } else {
            task->in_scan = false;
            window->tasks[kept++] = task;
        }
    }
    window->count = kept;
}

static void on_scanned(void *context, const char *const *columns) {
    enum { KEY, BYTES };
    struct refresh *refresh = context;
    const struct window *window = refresh->window;
    struct task **found =
        bsearch(&columns[KEY], window->tasks, window->count, sizeof(struct task *), compare_keys);
    if (found && (*found)->state >= WRITTEN) {
        (*found)->in_scan = true;
    } else if (refresh->bytes < MAX_BYTES) {
        refresh->bytes += column_number(columns[BYTES]);
        if (found)
            (*found)->in_scan = true;
        else
            key_list_add(&refresh->missing, columns[KEY]);
    }
}

static void reserve(struct window *window, size_t capacity) {
    if (capacity <= window->capacity)
        return;
    window->tasks = must_have(reallocarray(window->tasks, capacity, sizeof(struct task *)));
    window->capacity = capacity;
}

static void on_fetched(void *context, const char *const *columns) {
    enum { KEY, SLOT, DUE_MS, ID, PAYLOAD };
    const struct refresh *refresh = context;
    struct window *window = refresh->window;
    struct task *task = must_have(malloc(sizeof *task));
    *task = (struct task){
        .window = window,
        .due_ms = column_number(columns[DUE_MS]),
        .id = must_have(strdup(columns[ID])),
        .payload = must_have(strdup(columns[PAYLOAD])),
        .slot = (uint8_t)column_number(columns[SLOT]),
    };
    snprintf(task->key, sizeof task->key, "%s", columns[KEY]);
    window->tasks[window->count++] = task;

    /* Timers run on a clock that does not step, so task_fire looks at the wall clock again. */
    const bool overdue = task->due_ms <= refresh->wall_ns / TICK_MS(1);
    window->is_behind |= overdue;
    const tick_spec spec = {
        .callback = task_fire,
        .arg = task,
        .when = refresh->now + (overdue ? 0 : TICK_MS(task->due_ms) - refresh->wall_ns),
        .lane = OUTPUT_LANE,
        .flags = TICK_ABSOLUTE | TICK_REUSABLE, /* So that stopping makes it not current. */
    };
    must_succeed(tick_schedule(window->service, &spec, &task->timer));
}

enum outcome window_refresh(struct window *window, int64_t token, tick_ns lease_end, uint64_t slots,
                            int64_t horizon_ms) {
    struct refresh refresh = {.window = window};
    window->is_behind = false;
    enum outcome outcome =
        store_run(window->store,
                  (struct query){.statement = SQL_SCAN,
                                 .numbers = {token, (int64_t)slots, horizon_ms, TASKS_PER_SLOT},
                                 .on_row = on_scanned,
                                 .context = &refresh});
    char *missing = key_list_finish(&refresh.missing);
    if (outcome == STORE_OK) {
        sweep(window);
        refresh.wall_ns = wall_clock_ns();
        refresh.now = tick_now(window->service);
        const tick_ns fresh_until = refresh.now + TICK_MS(FRESH_MS);
        window->valid_until = fresh_until < lease_end ? fresh_until : lease_end;
    }
    if (outcome == STORE_OK && missing) {
        reserve(window, window->count + refresh.missing.count);
        outcome = store_run(window->store, (struct query){.statement = SQL_FETCH,
                                                          .text = missing,
                                                          .on_row = on_fetched,
                                                          .context = &refresh});
        qsort(window->tasks, window->count, sizeof(struct task *), compare_keys);
    }
    free(missing);
    return outcome;
}

bool window_is_behind(const struct window *window) {
    return window->is_behind;
}

/* Lists every task that has been written and that no scan has shown to be gone. A checkpoint that
 * fails, or skips a locked row, is therefore made up for by the next. */
static char *take_written(struct window *window) {
    struct key_list written = {0};
    for (size_t i = 0; i < window->count; i++) {
        struct task *task = window->tasks[i];
        task->in_scan = false; /* A scan that failed may have left it set. */
        if (task->state >= WRITTEN) {
            task->state = CHECKPOINTED;
            key_list_add(&written, task->key);
        }
    }
    return key_list_finish(&written);
}

enum outcome window_checkpoint(struct window *window, int64_t token) {
    char *keys = take_written(window);
    if (!keys)
        return STORE_OK;
    const struct query query = {.statement = SQL_CHECKPOINT, .numbers = {token}, .text = keys};
    const enum outcome outcome = output_sync() ? store_run(window->store, query) : STORE_FAILED;
    free(keys);
    return outcome;
}

void window_abandon(struct window *window) {
    window->valid_until = 0;
    window->is_behind = false;
    for (size_t i = 0; i < window->count; i++)
        window->tasks[i]->in_scan = window->tasks[i]->state >= WRITTEN;
    sweep(window);
}

uint64_t window_slots(const struct window *window) {
    uint64_t slots = 0;
    for (size_t i = 0; i < window->count; i++)
        slots |= SLOT_BIT(window->tasks[i]->slot);
    return slots;
}

struct window *window_create(tick_service *service, struct store *store) {
    struct window *window = must_have(malloc(sizeof *window));
    *window = (struct window){.service = service, .store = store};
    reserve(window, TASKS_PER_SLOT);
    return window;
}

void window_destroy(struct window *window) {
    for (size_t i = 0; i < window->count; i++) {
        task_free_text(window->tasks[i]);
        free(window->tasks[i]);
    }
    free(window->tasks);
    free(window);
}
