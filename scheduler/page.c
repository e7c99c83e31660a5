/* Reads pages from the store. */
#include "scheduler/page.h"

#include <malloc.h>

#include "scheduler/support.h"

/* While a large task is read or written, it is in memory about twice. */
enum { COPIES = 2 };

struct listing {
    struct page *page;
    int64_t rows_left, bytes_left;
};

struct large_task {
    struct change *change;
    size_t filled;
};

static bool on_listed(void *context, const struct column *columns) {
    enum { DUE_MS, REVISION, BYTES, ID, PAYLOAD };
    struct listing *listing = context;
    struct page *page = listing->page;
    if (!columns[DUE_MS].text) {
        page->snapshot = must_have(strdup(columns[ID].text));
        return true;
    }
    if (page->is_full)
        return false;

    struct change *change = &page->changes[page->count++];
    *change = (struct change){
        .key = {column_number(columns[DUE_MS]), column_number(columns[REVISION])},
        .bytes = column_number(columns[BYTES]),
    };
    if (columns[ID].text) {
        const struct column payload = columns[PAYLOAD];
        change->task = task_create(change->key, columns[ID].text, columns[ID].size,
                                   payload.text != NULL, payload.size);
        if (payload.text)
            memcpy(task_payload(change->task), payload.text, payload.size);
        task_measure(change->task);
    }
    listing->bytes_left -= change->bytes;
    page->is_full = --listing->rows_left == 0 || listing->bytes_left <= 0;
    if (page->is_full)
        page->end = change->key;
    return !page->is_full;
}

static bool on_piece(void *context, const struct column *columns) {
    enum { ID, PIECE, TOTAL };
    struct large_task *large = context;
    struct change *change = large->change;
    const struct column piece = columns[PIECE];
    if (!change->task)
        change->task =
            task_create(change->key, columns[ID].text, columns[ID].size, piece.text != NULL,
                        columns[TOTAL].text ? (size_t)column_number(columns[TOTAL]) : piece.size);
    if (piece.text)
        memcpy(task_payload(change->task) + large->filled, piece.text, piece.size);
    large->filled += piece.size;
    return true;
}

/* Leaves the task null if it has been changed since it was listed. */
static enum outcome read_large_task(struct store *store, struct change *change) {
    malloc_trim(
        0); /* It gets a mapping of its own, which cannot use what small tasks have freed. */
    struct large_task large = {.change = change};
    TRY(store_run(store, (struct query){.statement = SQL_TEXT,
                                        .key = change->key,
                                        .on_row = on_piece,
                                        .context = &large}));
    if (change->task)
        task_measure(change->task);
    return STORE_OK;
}

static void shorten(struct page *page, size_t count) {
    while (page->count > count)
        free(page->changes[--page->count].task);
}

enum outcome page_read(struct page *page, struct store *store, struct query query,
                       struct allowance allowance) {
    page->changes = must_have(malloc((size_t)query.rows * sizeof *page->changes));
    struct listing listing = {page, query.rows, query.bytes};
    query.on_row = on_listed;
    query.context = &listing;
    TRY(store_run(store, query));

    for (size_t i = 0; i < page->count; i++) {
        struct change *change = &page->changes[i];
        if (change->bytes > LARGE_TASK) {
            if (COPIES * change->bytes > allowance.bytes &&
                (i > 0 || change->key.due_ms >= allowance.needed_ms)) {
                page->is_full = page->lacks_room = true;
                page->end = key_before(change->key);
                shorten(page, i);
                break;
            }
            TRY(read_large_task(store, change));
        }
        allowance.bytes -= change->bytes;
    }
    return STORE_OK;
}

void page_free(struct page *page) {
    shorten(page, 0);
    free(page->changes);
    free(page->snapshot);
}
