/* Runs a statement on a chain of tasks. */
#include "scheduler/settle.h"

#include "scheduler/support.h"

struct locks {
    bool *is_locked; /* By item. */
    bool has_any;
};

static bool on_locked(void *context, const struct column *columns) {
    struct locks *locks = context;
    locks->is_locked[column_number(columns[0])] = locks->has_any = true;
    return true;
}

static struct item as_item(const struct task *task) {
    struct item item = {.id = {task_id(task), task->id_size}, .version = task->version};
    if (task->retry) {
        item.due_ms = task->retry->due_ms;
        item.attempts = task->retry->attempts;
        item.error = (struct column){task->retry->error, task->retry->error_size};
    }
    return item;
}

static enum outcome run(struct store *store, struct query query, const struct query *last,
                        struct locks *locks) {
    query.on_row = on_locked;
    query.context = locks;
    TRY(store_run(store, query));
    if (last && !locks->has_any)
        TRY(store_run(store, *last));
    return store_do(store, SQL_COMMIT);
}

enum outcome settle_tasks(struct store *store, struct query query, const struct query *last,
                          struct window *window, struct chain *tasks) {
    struct item *items = must_have(calloc(tasks->count + 1, sizeof *items));
    struct locks locks = {.is_locked = must_have(calloc(tasks->count + 1, sizeof(bool)))};
    for (const struct task *task = tasks->first; task; task = task->next[0])
        if (!task->is_void)
            items[query.item_count++] = as_item(task);
    query.items = items;
    const enum outcome outcome = run(store, query, last, &locks);
    for (size_t left = outcome == STORE_OK ? tasks->count : 0, item = 0; left > 0; left--) {
        struct task *task = chain_pop(tasks);
        if (!task->is_void && locks.is_locked[item++])
            chain_push(tasks, task);
        else
            window_free(window, task);
    }
    free(locks.is_locked);
    free(items);
    return outcome;
}
