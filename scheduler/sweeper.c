/* The deletions that follow a checkpoint. Any that are left undone fall to the slot's next holder.
 */
#include "scheduler/sweeper.h"

#include "scheduler/support.h"

/* A round, or a user of SQLite, should not wait long for a batch. Rows that lie far apart take ten
 * times as long as neighbours, so the number of rows follows the time that the last batch took. */
enum {
    BATCH_MS = 150,
    MIN_BATCH_ROWS = 2000,
    MAX_BATCH_ROWS = 8000,
    BATCH_BYTES = 16 * BYTES_PER_MB,
};

struct findings {
    bool has_positions, has_spent_log, is_empty;
};

struct deleted {
    struct key last;
    int64_t rows, bytes;
};

static int64_t batch_rows(const struct sweeper *sweeper) {
    return (int64_t)MIN_BATCH_ROWS << sweeper->doublings;
}

static void adapt_batch(struct sweeper *sweeper, tick_ns took) {
    if (took > TICK_MS(BATCH_MS) && sweeper->doublings > 0)
        sweeper->doublings--;
    else if (took < TICK_MS(BATCH_MS) / 2 && batch_rows(sweeper) < MAX_BATCH_ROWS)
        sweeper->doublings++;
}

static struct query batch_query(const struct sweeper *sweeper, enum statement statement,
                                row_handler on_row, void *context) {
    return (struct query){.statement = statement,
                          .token = sweeper->lease->token,
                          .slots = sweeper->lease->slots,
                          .snapshot = sweeper->lease->snapshot,
                          .key = sweeper->reached,
                          .rows = batch_rows(sweeper),
                          .bytes = BATCH_BYTES,
                          .on_row = on_row,
                          .context = context};
}

static bool on_findings(void *context, const struct column *columns) {
    *(struct findings *)context = (struct findings){
        column_number(columns[0]), column_number(columns[1]), column_number(columns[2])};
    return true;
}

enum outcome sweeper_look(struct sweeper *sweeper, bool *is_empty) {
    struct findings findings = {0};
    TRY(store_run(sweeper->lease->store,
                  batch_query(sweeper, SQL_LEFTOVERS, on_findings, &findings)));
    sweeper->has_fired_tasks = findings.has_positions;
    sweeper->has_spent_log = findings.has_spent_log;
    *is_empty = findings.is_empty;
    return STORE_OK;
}

static bool on_deleted(void *context, const struct column *columns) {
    enum { DUE_MS, REVISION, ROWS, BYTES };
    *(struct deleted *)context = (struct deleted){
        .last = {column_number(columns[DUE_MS]), column_number(columns[REVISION])},
        .rows = column_number(columns[ROWS]),
        .bytes = column_number(columns[BYTES]),
    };
    return true;
}

/* A pass never looks back, so rows that it cannot delete are stepped over only once in it. */
static enum outcome delete_fired_tasks(struct sweeper *sweeper) {
    struct store *store = sweeper->lease->store;
    struct deleted deleted = {0};
    const tick_ns began = tick_now(sweeper->lease->service);
    TRY(store_run(store, batch_query(sweeper, SQL_DELETE_FIRED, on_deleted, &deleted)));
    sweeper->has_fired_tasks = deleted.rows == batch_rows(sweeper) || deleted.bytes >= BATCH_BYTES;
    sweeper->reached = sweeper->has_fired_tasks ? deleted.last : KEY_BEFORE_ALL;
    if (!sweeper->has_fired_tasks)
        return store_run(store, (struct query){.statement = SQL_RETIRE});
    adapt_batch(sweeper, tick_now(sweeper->lease->service) - began);
    return STORE_OK;
}

static bool count_row(void *count, const struct column *columns) {
    (void)columns;
    ++*(int64_t *)count;
    return true;
}

static enum outcome prune_log(struct sweeper *sweeper) {
    int64_t rows = 0;
    TRY(store_run(sweeper->lease->store, batch_query(sweeper, SQL_PRUNE, count_row, &rows)));
    sweeper->has_spent_log = rows == batch_rows(sweeper);
    return STORE_OK;
}

enum outcome sweeper_step(struct sweeper *sweeper) {
    if (sweeper->has_spent_log)
        TRY(prune_log(sweeper));
    return sweeper->has_fired_tasks ? delete_fired_tasks(sweeper) : STORE_OK;
}
