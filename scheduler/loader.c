/* Loads pages in the order of their keys, and follows the log of changes.
 *
 * Loading a task that the window has does nothing, so a cursor may always go back. */
#include "scheduler/loader.h"

#include <inttypes.h>

#include "scheduler/page.h"
#include "scheduler/support.h"

enum {
    LOOKAHEAD_MS = 5 * 60 * MS_PER_S,
    NEEDED_MS = 2 * MS_PER_S, /* When a task that does not fit under the cap is loaded anyway. */
    VERIFY_MS = 1200,         /* More than one look at the log lets the window fire. */
    LATE_MS = 50,
    WARNING_PAUSE_MS = 60 * MS_PER_S,
    BYTES_PER_ROW = 256, /* So that tiny tasks make no larger page than others. */
    MAX_LOAD_ROWS = 10000,
    MAX_CHANGE_ROWS = 30000, /* Reading them must leave most of the second that they allow. */
};

struct state {
    bool stands, may_displace;
    char *position, *fingerprint;
    int64_t position_number;
};

static void warn_of_cap(struct loader *loader) {
    if (steady_ms() < loader->next_warning_ms)
        return;
    loader->next_warning_ms = steady_ms() + WARNING_PAUSE_MS;
    const int64_t now_ms = wall_clock_ms();
    warnx("at the memory cap of %" PRId64 " MB (--memory): loading %" PRId64
          " s ahead instead of %d; the other tasks wait in the store",
          loader->memory.cap_mb, (larger(loader->cursor.due_ms, now_ms) - now_ms) / MS_PER_S,
          LOOKAHEAD_MS / MS_PER_S);
}

static struct query page_query(const struct loader *loader, enum statement statement,
                               int64_t rows) {
    const int64_t bytes = memory_page_bytes(&loader->memory);
    return (struct query){.statement = statement,
                          .slots = loader->slots,
                          .text = loader->position,
                          .key = loader->cursor,
                          .number = loader->cursor.due_ms,
                          .rows = smaller(rows, bytes / BYTES_PER_ROW),
                          .bytes = bytes};
}

/* Has the tasks from `due_ms` on loaded again. The later ones must not fire before them. */
static void rewind_to(struct loader *loader, int64_t due_ms) {
    if (due_ms > loader->cursor.due_ms)
        return;
    window_cut(loader->window, key_at(due_ms + 1));
    loader->cursor = key_at(due_ms);
    loader->lacks = 0;
    if (!key_precedes(loader->new_cursor, loader->cursor))
        loader->new_slots = 0;
}

static bool on_state(void *context, const struct column *columns) {
    enum { STANDS, POSITION, POSITION_NUMBER, FINGERPRINT, MAY_DISPLACE };
    *(struct state *)context =
        (struct state){.stands = column_number(columns[STANDS]),
                       .may_displace = column_number(columns[MAY_DISPLACE]),
                       .position = must_have(strdup(columns[POSITION].text)),
                       .fingerprint = must_have(strdup(columns[FINGERPRINT].text)),
                       .position_number = column_number(columns[POSITION_NUMBER])};
    return true;
}

static bool on_removed(void *window, const struct column *columns) {
    window_forget(window, columns[0].text, columns[0].size);
    return true;
}

/* With more changes than a page holds, the cursor goes back to the first that it left out. That
 * bounds this step, and keeps the order. */
static enum outcome apply_changes(struct loader *loader) {
    struct store *store = loader->lease->store;
    TRY(store_run(store, (struct query){.statement = SQL_REMOVED,
                                        .slots = loader->lease->slots,
                                        .text = loader->position,
                                        .number = loader->horizon_ms,
                                        .on_row = on_removed,
                                        .context = loader->window}));
    struct page page = {.room = memory_room(&loader->memory), .needed_ms = INT64_MIN};
    const int64_t limit = window_bytes(loader->window) + page.room;
    TRY(page_read(&page, store, page_query(loader, SQL_WRITTEN, MAX_CHANGE_ROWS), loader->window));
    int64_t due_ms = page.is_full ? page.end.due_ms : INT64_MAX;
    window_shrink(loader->window, limit, &due_ms);
    rewind_to(loader, due_ms);
    return STORE_OK;
}

static void swap(char **left, char **right) {
    char *held = *left;
    *left = *right;
    *right = held;
}

static enum outcome advance(struct loader *loader, struct state *state) {
    if (loader->fingerprint && strcmp(loader->fingerprint, state->fingerprint) != 0) {
        window_cut(loader->window, key_at(INT64_MIN));
        rewind_to(loader, INT64_MIN);
    }
    swap(&loader->fingerprint, &state->fingerprint);
    if (loader->lease->slots && loader->position && strcmp(loader->position, state->position) != 0)
        TRY(apply_changes(loader));
    swap(&loader->position, &state->position);
    loader->position_number = state->position_number;
    loader->may_displace = state->may_displace;
    return STORE_OK;
}

enum outcome loader_follow(struct loader *loader, bool *is_fenced) {
    struct state state = {0};
    loader->horizon_ms = larger(loader->horizon_ms, wall_clock_ms() + LOOKAHEAD_MS + 1);
    enum outcome outcome =
        store_run(loader->lease->store, (struct query){.statement = SQL_STATE,
                                                       .token = loader->lease->token,
                                                       .text = loader->position,
                                                       .on_row = on_state,
                                                       .context = &state});
    *is_fenced = outcome == STORE_OK && !state.stands;
    if (outcome == STORE_OK && state.stands)
        outcome = advance(loader, &state);
    free(state.position);
    free(state.fingerprint);
    return outcome;
}

struct verification {
    struct window *window;
    const struct item *items;
};

static bool on_missing(void *context, const struct column *columns) {
    const struct verification *verification = context;
    const struct column id = verification->items[column_number(columns[0])].id;
    window_forget(verification->window, id.text, id.size);
    return true;
}

/* If there are too many to look up, the rest are loaded again, which is as good. */
enum outcome loader_verify(struct loader *loader) {
    if (!loader->may_displace)
        return STORE_OK;
    const struct task **tasks = must_have(calloc(MAX_CHANGE_ROWS + 1, sizeof(struct task *)));
    size_t count =
        window_peek(loader->window, wall_clock_ms() + VERIFY_MS, tasks, MAX_CHANGE_ROWS + 1);
    struct item *items = must_have(calloc(count + 1, sizeof *items));
    for (size_t i = 0; i < count; i++)
        items[i].id = (struct column){task_id(tasks[i]), tasks[i]->id_size};
    if (count > MAX_CHANGE_ROWS) {
        const struct key rest = tasks[--count]->key;
        window_cut(loader->window, rest);
        rewind_to(loader, rest.due_ms);
    }
    struct verification verification = {loader->window, items};
    const enum outcome outcome =
        store_run(loader->lease->store, (struct query){.statement = SQL_MISSING,
                                                       .items = items,
                                                       .item_count = count,
                                                       .on_row = on_missing,
                                                       .context = &verification});
    free(items);
    free(tasks);
    return outcome;
}

/* Brings the new slots up to the others' cursor, while the others' tasks stay and fire. Without
 * room for that, the cursors meet where the new slots' is. */
static enum outcome catch_up(struct loader *loader, int64_t room) {
    struct page page = {.room = room, .needed_ms = INT64_MIN};
    struct query query = page_query(loader, SQL_LOAD, MAX_LOAD_ROWS);
    query.slots = loader->new_slots;
    query.key = loader->new_cursor;
    if (room >= query.bytes) {
        TRY(page_read(&page, loader->lease->store, query, loader->window));
        loader->new_cursor = page.is_full ? page.end : loader->cursor;
    }
    if (room < query.bytes || page.lacks)
        rewind_to(loader, loader->new_cursor.due_ms);
    if (!key_precedes(loader->new_cursor, loader->cursor))
        loader->new_slots = 0;
    return STORE_OK;
}

enum outcome loader_extend(struct loader *loader, bool *has_more) {
    *has_more = false;
    if (!loader_is_late(loader))
        memory_trim(&loader->memory);
    const int64_t now_ms = wall_clock_ms(), room = memory_room(&loader->memory);
    if (loader->new_slots) {
        TRY(catch_up(loader, room));
        *has_more = true;
        return STORE_OK;
    }
    struct query query = page_query(loader, SQL_LOAD, MAX_LOAD_ROWS);
    query.number = smaller(now_ms + LOOKAHEAD_MS, loader->horizon_ms - 1);
    if (!loader->slots || loader->cursor.due_ms > query.number)
        return STORE_OK;

    const bool is_idle = window_first_due_ms(loader->window) == INT64_MAX;
    struct page page = {.room = room, .needed_ms = is_idle ? now_ms + NEEDED_MS : INT64_MIN};
    const bool is_needed = is_idle && loader->cursor.due_ms <= page.needed_ms;
    if (room < query.bytes || (room < loader->lacks && !is_needed)) {
        warn_of_cap(loader);
        return STORE_OK;
    }
    TRY(page_read(&page, loader->lease->store, query, loader->window));
    loader->cursor = page.is_full ? page.end : key_at(query.number + 1);
    loader->lacks = page.lacks;
    *has_more = page.is_full;
    return STORE_OK;
}

void loader_add_slots(struct loader *loader, uint64_t slots) {
    if (loader->slots) {
        loader->new_slots |= slots;
        loader->new_cursor = key_at(INT64_MIN);
    } else {
        loader->cursor = key_at(INT64_MIN);
        loader->lacks = 0;
    }
    loader->slots |= slots;
}

void loader_drop_slots(struct loader *loader, uint64_t slots) {
    loader->slots &= ~slots;
    loader->new_slots &= ~slots;
    window_drop_slots(loader->window, slots);
}

void loader_reset(struct loader *loader) {
    window_forget_all(loader->window);
    loader->slots = loader->new_slots = 0;
    free(loader->position);
    loader->position = NULL;
}

bool loader_is_late(const struct loader *loader) {
    const int64_t late_ms = wall_clock_ms() - LATE_MS;
    return window_first_due_ms(loader->window) < late_ms ||
           (loader->slots && loader->cursor.due_ms < late_ms &&
            memory_room(&loader->memory) >=
                larger(loader->lacks, memory_page_bytes(&loader->memory)));
}
