/* Turns rows into tasks. */
#include "scheduler/page.h"

#include <malloc.h>

#include "scheduler/support.h"

/* While a large task is read or written, it is in memory about twice. */
enum { COPIES = 2 };

/* The escaped_size of a task whose payload has yet to be read. */
#define UNMEASURED UINT32_MAX

struct listing {
    struct page *page;
    struct window *window;
    int64_t rows_left, bytes_left;
    struct chain tasks;
};

struct pieces {
    struct task *listed, *whole;
    size_t filled;
};

static bool on_listed(void *context, const struct column *columns) {
    enum { DUE_MS, TIE, SLOT, ID, VERSION, ATTEMPTS, PAYLOAD, LEFT_OUT };
    struct listing *listing = context;
    struct page *page = listing->page;
    if (page->is_full)
        return false;
    page->end = (struct key){column_number(columns[DUE_MS]), column_number(columns[TIE])};
    page->is_full = listing->rows_left-- == 0 || listing->bytes_left <= 0;
    if (page->is_full)
        return false;

    const struct column id = columns[ID], payload = columns[PAYLOAD];
    const int64_t bytes = (int64_t)(id.size + payload.size) + column_number(columns[LEFT_OUT]);
    const uint32_t version = (uint32_t)column_number(columns[VERSION]);
    listing->bytes_left -= bytes;
    if (!id.text || window_has(listing->window, id.text, id.size, version))
        return true;
    if (bytes > LARGE_TASK && COPIES * bytes > page->room &&
        (listing->tasks.first || page->end.due_ms > page->needed_ms)) {
        page->is_full = true;
        page->lacks = COPIES * bytes;
        return false;
    }
    page->room -= bytes;

    const int64_t attempts = smaller(column_number(columns[ATTEMPTS]), MAX_STORED_ATTEMPTS);
    struct task *task = task_create(&(struct task){.key = page->end,
                                                   .slot = (uint8_t)column_number(columns[SLOT]),
                                                   .version = version,
                                                   .attempts = (uint32_t)attempts,
                                                   .id_size = (uint32_t)id.size,
                                                   .payload_size = (uint32_t)payload.size,
                                                   .has_payload = payload.text != NULL},
                                    id.text);
    if (payload.text)
        memcpy(task_payload(task), payload.text, payload.size);
    if (columns[LEFT_OUT].text)
        task->escaped_size = UNMEASURED;
    else
        task_measure(task);
    chain_push(&listing->tasks, task);
    return true;
}

static bool on_piece(void *context, const struct column *columns) {
    enum { PIECE, TOTAL };
    struct pieces *pieces = context;
    if (!pieces->whole) {
        pieces->listed->has_payload = true;
        pieces->listed->payload_size = (uint32_t)column_number(columns[TOTAL]);
        pieces->whole = task_create(pieces->listed, task_id(pieces->listed));
    }
    if (columns[PIECE].text)
        memcpy(task_payload(pieces->whole) + pieces->filled, columns[PIECE].text,
               columns[PIECE].size);
    pieces->filled += columns[PIECE].size;
    return true;
}

/* Replaces a task whose payload was left out with the whole one, or with null. */
static enum outcome read_payload(struct store *store, struct task **task) {
    /* It gets a mapping of its own, which cannot use what small tasks have freed. */
    malloc_trim(0);
    struct pieces pieces = {.listed = *task};
    char *id = must_have(strndup(task_id(*task), (*task)->id_size));
    const enum outcome outcome = store_run(
        store, (struct query){
                   .statement = SQL_PAYLOAD, .text = id, .on_row = on_piece, .context = &pieces});
    free(id);
    free(*task);
    *task = pieces.whole;
    if (*task && outcome == STORE_OK)
        task_measure(*task);
    return outcome;
}

enum outcome page_read(struct page *page, struct store *store, struct query query,
                       struct window *window) {
    struct listing listing = {
        .page = page, .window = window, .rows_left = query.rows, .bytes_left = query.bytes};
    query.rows++; /* The last one tells where the next page starts. */
    query.on_row = on_listed;
    query.context = &listing;
    enum outcome outcome = store_run(store, query);
    const bool has_tasks = listing.tasks.first != NULL;
    for (struct task *task; (task = chain_pop(&listing.tasks));) {
        if (outcome == STORE_OK && task->escaped_size == UNMEASURED)
            outcome = read_payload(store, &task);
        if (outcome == STORE_OK && task)
            window_add(window, task);
        else
            free(task);
    }
    if (has_tasks)
        window_wake(window);
    return outcome;
}
