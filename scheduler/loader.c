/* Loads pages in the order of their keys, and follows the changes to what it has loaded.
 *
 * A page holds only what the lease's snapshot sees, and the changes are what it does not see. So a
 * task arrives exactly once, however late it was committed. */
#include "scheduler/loader.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "scheduler/support.h"
#include "scheduler/units.h"

enum {
    LOOKAHEAD_MS = 5 * 60 * MS_PER_S,
    NEEDED_MS = 2 * MS_PER_S, /* When a task that does not fit under the cap is loaded anyway. */
    WARNING_PAUSE_S = 60,
    BASE_BYTES = 24 * BYTES_PER_MB, /* The program, its libraries and their buffers. */
    TRIM_BYTES = 64 * BYTES_PER_MB,
    MAX_PAGE_BYTES = 16 * BYTES_PER_MB,
    MIN_PAGES = 8, /* Under the cap. */
    BYTES_PER_ROW =
        256, /* Sets a page's rows, so that tiny tasks make no larger page than others. */
    MAX_LOAD_ROWS = 10000,   /* The output lane waits while they are inserted. */
    MAX_CHANGE_ROWS = 30000, /* Reading them must leave most of the second that they allow. */
};

static int64_t usable_bytes(const struct loader *loader) {
    return loader->memory_mb * BYTES_PER_MB - BASE_BYTES;
}

static int64_t page_bytes(const struct loader *loader) {
    return smaller(MAX_PAGE_BYTES, usable_bytes(loader) / MIN_PAGES);
}

/* The rest is for a page of changes, which is read before anything can make room for it. */
static int64_t window_limit(const struct loader *loader) {
    return usable_bytes(loader) - 2 * page_bytes(loader);
}

/* Of the whole process, or 0 if the system does not tell. */
static int64_t resident_bytes(void) {
    enum { DECIMAL = 10, MAX_LINE = 256 };
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    char line[MAX_LINE];
    const char *pages = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return pages ? strtoll(pages, NULL, DECIMAL) * sysconf(_SC_PAGESIZE) : 0;
}

/* Deleted tasks leave holes in the heap, which larger ones cannot use, so the window's own size is
 * not all that counts. A window of a few pages may always grow, or nothing would fire. */
static int64_t heap_room(const struct loader *loader) {
    const int64_t cap = loader->memory_mb * BYTES_PER_MB;
    if (window_bytes(loader->window) <= 2 * page_bytes(loader))
        return cap;
    const int64_t left = cap - page_bytes(loader) - resident_bytes();
    return left > 0 ? left : 0;
}

static int64_t room(const struct loader *loader) {
    return smaller(window_limit(loader) - window_bytes(loader->window), heap_room(loader));
}

static void warn_of_cap(struct loader *loader) {
    const tick_ns now = tick_now(loader->lease->service);
    if (now < loader->next_warning)
        return;
    loader->next_warning = now + TICK_S(WARNING_PAUSE_S);
    const int64_t now_ms = wall_clock_ms();
    const int64_t ahead_ms = loader->end.due_ms > now_ms ? loader->end.due_ms - now_ms : 0;
    warnx("at the memory cap of %" PRId64 " MB (--memory): loading %" PRId64
          " s ahead instead of %d; the other tasks wait in the store",
          loader->memory_mb, ahead_ms / MS_PER_S, LOOKAHEAD_MS / MS_PER_S);
}

static struct query page_query(const struct loader *loader, enum statement statement,
                               int64_t rows) {
    return (struct query){.statement = statement,
                          .token = loader->lease->token,
                          .slots = loader->lease->slots,
                          .snapshot = loader->lease->snapshot,
                          .key = loader->end,
                          .rows = smaller(rows, page_bytes(loader) / BYTES_PER_ROW),
                          .bytes = page_bytes(loader)};
}

static void apply(struct loader *loader, struct page *page) {
    for (size_t i = 0; i < page->count; i++)
        if (page->changes[i].task)
            units_check(page->changes[i].key.due_ms);
    window_apply(loader->window, page, loader->lease->slots, loader->lease->snapshot);
    loader->end = page->end;
}

/* Gives the memory of a spike back to the system, once it is over: this holds up the firing. */
static void trim_heap(struct loader *loader) {
    const int64_t bytes = window_bytes(loader->window);
    const int64_t fall = heap_room(loader) < page_bytes(loader) ? page_bytes(loader) : TRIM_BYTES;
    const bool has_fallen = bytes < loader->peak_bytes - fall && !window_is_late(loader->window);
    if (has_fallen)
        malloc_trim(0);
    if (has_fallen || bytes > loader->peak_bytes)
        loader->peak_bytes = bytes;
}

void loader_reset(struct loader *loader) {
    window_clear(loader->window);
    loader->end = KEY_BEFORE_ALL;
}

/* With more changes than a page holds, the window ends where the page does, and the rest is loaded
 * again. That bounds this step, and keeps the order. */
enum outcome loader_follow(struct loader *loader, bool *is_fenced) {
    struct lease *lease = loader->lease;
    struct page page = {.end = loader->end};
    const int64_t limit =
        smaller(window_limit(loader), window_bytes(loader->window) + heap_room(loader));
    const enum outcome outcome =
        page_read(&page, lease->store, page_query(loader, SQL_CHANGES, MAX_CHANGE_ROWS),
                  (struct allowance){room(loader), INT64_MIN});
    *is_fenced = outcome == STORE_OK && !page.snapshot;
    if (outcome == STORE_OK && page.snapshot) {
        free(lease->snapshot);
        lease->snapshot = page.snapshot;
        page.snapshot = NULL;
        apply(loader, &page);
        window_shrink(loader->window, limit, &loader->end);
    }
    page_free(&page);
    return outcome;
}

enum outcome loader_extend(struct loader *loader, bool *has_more) {
    *has_more = false;
    trim_heap(loader);
    const int64_t now_ms = wall_clock_ms();
    struct page page = {.end = {now_ms + LOOKAHEAD_MS, INT64_MAX}};
    /* Until a firing's position is saved, the store would hand its task out again. */
    if (!loader->lease->slots || !key_precedes(loader->end, page.end) ||
        positions_pass(loader->positions, loader->end))
        return STORE_OK;
    if (room(loader) < page_bytes(loader)) {
        warn_of_cap(loader);
        return STORE_OK;
    }

    struct query query = page_query(loader, SQL_LOAD, MAX_LOAD_ROWS);
    query.number = page.end.due_ms;
    const bool is_empty = window_bytes(loader->window) == 0;
    const struct allowance allowance = {room(loader), is_empty ? now_ms + NEEDED_MS : INT64_MIN};
    const enum outcome outcome = page_read(&page, loader->lease->store, query, allowance);
    if (outcome == STORE_OK) {
        apply(loader, &page);
        *has_more = page.is_full && !page.lacks_room;
        if (page.lacks_room)
            warn_of_cap(loader);
    }
    page_free(&page);
    return outcome;
}
