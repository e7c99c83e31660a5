/* Saves, adopts and sweeps checkpoints.
 *
 * A checkpoint's blob has, for each task: its slot in a byte, its version and the size of its id in
 * four bytes each, least significant first, and its id. */
#include "scheduler/checkpoint.h"

#include <endian.h>

#include "scheduler/buffer.h"
#include "scheduler/settle.h"

enum { LOCKED_PAUSE_MS = 200 };

struct __attribute__((packed)) record {
    uint8_t slot;
    uint32_t version, id_size;
};

struct adoption {
    struct checkpoints *checkpoints;
    uint64_t slots;
};

void checkpoints_init(struct checkpoints *checkpoints, struct lease *lease, struct window *window) {
    *checkpoints = (struct checkpoints){.lease = lease, .window = window};
    TAILQ_INIT(&checkpoints->unsaved);
    TAILQ_INIT(&checkpoints->saved);
}

static struct checkpoint *append(struct checkpoint_list *list, int64_t key) {
    struct checkpoint *checkpoint = must_have(calloc(1, sizeof *checkpoint));
    checkpoint->key = key;
    checkpoint->made_ms = steady_ms();
    TAILQ_INSERT_TAIL(list, checkpoint, link);
    return checkpoint;
}

/* It never adds to an earlier checkpoint, which a save that seemed to fail may have stored. */
void checkpoints_add(struct checkpoints *checkpoints, struct chain *tasks) {
    while (tasks->first) {
        struct checkpoint *checkpoint = append(&checkpoints->unsaved, random_number());
        while (tasks->first && checkpoint->tasks.count < BATCH_ROWS &&
               checkpoint->bytes < BATCH_BYTES) {
            struct task *task = chain_pop(tasks);
            chain_push(&checkpoint->tasks, task);
            checkpoint->bytes += (int64_t)task->id_size + task->payload_size;
        }
    }
}

static enum outcome save(struct lease *lease, struct checkpoint *checkpoint, int64_t position) {
    struct buffer blob = {0};
    for (const struct task *task = checkpoint->tasks.first; task; task = task->next[0]) {
        if (task->is_void)
            continue;
        const struct record record = {task->slot, htole32(task->version), htole32(task->id_size)};
        buffer_append(&blob, &record, sizeof record);
        buffer_append(&blob, task_id(task), task->id_size);
        checkpoint->slots |= SLOT_BIT(task->slot);
    }
    const struct query query = {.statement = SQL_SAVE,
                                .token = lease->token,
                                .slots = checkpoint->slots,
                                .key.tie = checkpoint->key,
                                .number = position,
                                .blob = {blob.bytes, blob.size}};
    const enum outcome outcome = blob.size ? store_run(lease->store, query) : STORE_OK;
    buffer_free(&blob);
    return outcome;
}

enum outcome checkpoints_save(struct checkpoints *checkpoints, int64_t position) {
    struct checkpoint *checkpoint;
    TRY(store_do(checkpoints->lease->store, SQL_BEGIN_WRITE));
    TAILQ_FOREACH(checkpoint, &checkpoints->unsaved, link) {
        TRY(save(checkpoints->lease, checkpoint, position));
    }
    TRY(store_do(checkpoints->lease->store, SQL_COMMIT));
    TAILQ_FOREACH(checkpoint, &checkpoints->unsaved, link) {
        for (struct task *task = checkpoint->tasks.first; task; task = task->next[0])
            window_mark_saved(checkpoints->window, task);
    }
    TAILQ_CONCAT(&checkpoints->saved, &checkpoints->unsaved, link);
    return STORE_OK;
}

static bool on_checkpoint(void *context, const struct column *columns) {
    enum { KEY, HELD, TASKS };
    const struct adoption *adoption = context;
    struct window *window = adoption->checkpoints->window;
    struct column blob = columns[TASKS];
    if (!columns[KEY].text) {
        window_forget(window, blob.text, blob.size);
        return true;
    }
    struct checkpoint *checkpoint =
        append(&adoption->checkpoints->saved, column_number(columns[KEY]));
    checkpoint->slots = (uint64_t)column_number(columns[HELD]) & adoption->slots;
    for (struct record record; blob.size >= sizeof record;) {
        memcpy(&record, blob.text, sizeof record);
        const struct task fields = {.slot = record.slot % SLOTS,
                                    .version = le32toh(record.version),
                                    .id_size = le32toh(record.id_size),
                                    .is_saved = true};
        const size_t size = sizeof record + fields.id_size;
        if (size > blob.size)
            break;
        if (checkpoint->slots & SLOT_BIT(fields.slot)) {
            struct task *task = task_create(&fields, blob.text + sizeof record);
            if (window_add(window, task))
                chain_push(&checkpoint->tasks, task);
        }
        blob = (struct column){blob.text + size, blob.size - size};
    }
    return true;
}

/* Half a replay would leave tasks marked as done that have been written since. */
enum outcome checkpoints_adopt(struct checkpoints *checkpoints, uint64_t slots) {
    struct adoption adoption = {checkpoints, slots};
    const enum outcome outcome =
        store_run(checkpoints->lease->store, (struct query){.statement = SQL_CHECKPOINTS,
                                                            .slots = slots,
                                                            .on_row = on_checkpoint,
                                                            .context = &adoption});
    if (outcome != STORE_OK)
        checkpoints_disown(checkpoints, slots);
    return outcome;
}

void checkpoints_disown(struct checkpoints *checkpoints, uint64_t slots) {
    struct checkpoint *checkpoint;
    TAILQ_FOREACH(checkpoint, &checkpoints->saved, link) {
        checkpoint->slots &= ~slots;
        for (size_t left = checkpoint->tasks.count; left > 0; left--) {
            struct task *task = chain_pop(&checkpoint->tasks);
            if (slots & SLOT_BIT(task->slot))
                window_free(checkpoints->window, task);
            else
                chain_push(&checkpoint->tasks, task);
        }
    }
}

static struct checkpoint *find_next(const struct checkpoints *checkpoints) {
    struct checkpoint *checkpoint = TAILQ_FIRST(&checkpoints->saved);
    while (checkpoint && checkpoint->next_try_ms > steady_ms())
        checkpoint = TAILQ_NEXT(checkpoint, link);
    return checkpoint;
}

const struct checkpoint *checkpoints_next(const struct checkpoints *checkpoints) {
    return find_next(checkpoints);
}

enum outcome checkpoints_sweep(struct checkpoints *checkpoints) {
    const struct lease *lease = checkpoints->lease;
    struct checkpoint *checkpoint = find_next(checkpoints);
    const struct query retire = {.statement = SQL_RETIRE,
                                 .token = lease->token,
                                 .slots = checkpoint->slots,
                                 .key.tie = checkpoint->key};
    const enum outcome outcome =
        settle_tasks(lease->store, (struct query){.statement = SQL_DELETE, .token = lease->token},
                     &retire, checkpoints->window, &checkpoint->tasks);
    TAILQ_REMOVE(&checkpoints->saved, checkpoint, link);
    if (outcome == STORE_OK && !checkpoint->tasks.first) {
        free(checkpoint);
    } else {
        checkpoint->next_try_ms = steady_ms() + LOCKED_PAUSE_MS;
        TAILQ_INSERT_TAIL(&checkpoints->saved, checkpoint, link);
    }
    return outcome;
}

void checkpoints_clear(struct checkpoints *checkpoints) {
    TAILQ_CONCAT(&checkpoints->saved, &checkpoints->unsaved, link);
    checkpoints_disown(checkpoints, UINT64_MAX);
    for (struct checkpoint *checkpoint = TAILQ_FIRST(&checkpoints->saved), *next; checkpoint;
         checkpoint = next) {
        next = TAILQ_NEXT(checkpoint, link);
        free(checkpoint);
    }
    TAILQ_INIT(&checkpoints->saved);
}
