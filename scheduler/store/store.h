/* The database: what the scheduler asks of it, whether it is SQLite or PostgreSQL.
 *
 * Every call blocks, and only one thread may use a store at a time. docs/design.md defines slot,
 * token, position, version and checkpoint. */
#ifndef SCHEDULER_STORE_H
#define SCHEDULER_STORE_H

#include <stddef.h>

#include "scheduler/key.h"

struct store;

/* A failure has been reported on standard error by the time it is returned. */
enum outcome {
    STORE_OK,
    STORE_RETRY, /* Locked, full or unreachable, for now. */
    STORE_FAILED,
};

/* Returns from the caller unless `call` gives STORE_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const enum outcome tried = (call);                                                         \
        if (tried != STORE_OK)                                                                     \
            return tried;                                                                          \
    } while (0)

/* A page may leave out a payload with more bytes than this, which SQL_PAYLOAD then reads. */
#define LARGE_TASK 1000000

/* The statements, with the fields of the query that they use and, after the arrow, their rows.
 *
 * A page is up to `rows` rows of due_ms, tie, slot, id, version, failed attempts, payload and the
 * payload's size if it was left out. The id is null if the task is gone. Payloads may be left out
 * after `bytes` bytes. */
enum statement {
    /* The schema's. */
    SQL_HAS_SCHEMA,      /* -> 0 or 1 */
    SQL_VERSION,         /* -> version */
    SQL_IS_FOLLOWED,     /* -> 0 or 1: whether `task` has its triggers and its index */
    SQL_HAS_TASK_TABLE,  /* -> 0 or 1 */
    SQL_TASK_TABLE_FITS, /* -> 0 or 1: whether its columns and its key will do */
    SQL_HAS_BAD_ROW,     /* -> 0 or 1 */
    SQL_BEGIN_SETUP,     /* Excludes other setups until the transaction ends. */
    SQL_END_SETUP,
    SQL_CREATE_TASK_TABLE,
    SQL_CREATE_BASE, /* What every version has. */
    SQL_DROP_VERSION_1,
    SQL_DROP_VERSION_2, /* Also deletes the tasks that it had checkpointed. */
    SQL_CREATE_VERSION_3,
    SQL_ATTACH, /* Creates the triggers and the index. */

    /* The queries of `status`. */
    SQL_COUNTS,    /* -> waiting, overdue, failed, the earliest due_ms, the time */
    SQL_INSTANCES, /* -> token, slots, whether expired, host, pid, renewed_ms; oldest first */

    /* The queries of a running instance. Those that take a token do nothing once it is evicted. */
    SQL_BEGIN_READ,  /* Until SQL_COMMIT, every query sees one state of the database. */
    SQL_BEGIN_WRITE, /* If the store has one writer, becomes that writer until SQL_COMMIT. */
    SQL_COMMIT,
    SQL_JOIN,  /* token, number: lease_ms, text: host, rows: pid */
    SQL_RENEW, /* token, number: the position as a number -> token */
    SQL_LEAVE, /* token */
    SQL_EVICT, /* token. Deletes every other instance that has expired. */
    SQL_LEASE, /* token, slots -> those of the slots that no other holds, and this one now does */

    /* token, text: position or null -> whether the token and the position still stand, the position
     * of the log's end, the same as a number, a text that changes when `task` may have changed
     * without a trigger, and whether a write can displace another row without a trigger */
    SQL_STATE,
    /* slots, text: position, number: last due_ms -> ids whose old form is gone since then */
    SQL_REMOVED,
    /* slots, text: position, number: last due_ms, rows, bytes -> a page of those written since */
    SQL_WRITTEN,
    SQL_LOAD,    /* slots, key, number: last due_ms, rows, bytes -> a page from the key on */
    SQL_PAYLOAD, /* text: id -> a piece of the payload, the size of all pieces */
    SQL_MISSING, /* items -> the index of each that is not in `task` */
    SQL_IS_EMPTY,
    SQL_PRUNE, /* number: where to start, rows -> how many rows of the log went, where it ended */

    SQL_SAVE, /* token, slots, key.tie: the checkpoint's key, number: position, blob: its tasks */
    /* slots -> key, slots and tasks of each checkpoint. Among them, in order, come rows of a null
     * key, null slots and the id of a task that has been written since. */
    SQL_CHECKPOINTS,
    SQL_RETIRE, /* token, slots, key.tie. Takes the slots from a checkpoint, and deletes it at 0. */

    /* These leave a row alone that has another version. -> the index of each item that is locked */
    SQL_DELETE,     /* token, items */
    SQL_RESCHEDULE, /* token, items, number: the attempts at which a task moves to task_failed */
    SQL_STATEMENTS,
};

enum { MAX_COLUMNS = 8 };

/* Valid until the handler returns. */
struct column {
    const char *text; /* Or null. Text is terminated, but may also contain NULs. */
    size_t size;
};

/* One of the tasks that a statement works on. */
struct item {
    struct column id;
    int64_t version, due_ms, attempts;
    struct column error;
};

/* Returns whether it wants more rows. It may get more regardless. */
typedef bool (*row_handler)(void *context, const struct column *columns);

struct query {
    enum statement statement;
    int64_t token;
    uint64_t slots;
    struct key key;
    int64_t rows, bytes, number;
    const char *text;
    struct column blob;
    const struct item *items;
    size_t item_count;
    row_handler on_row;
    void *context;
};

/* `name` is a file name or a URL. Returns null if the database cannot be opened. */
struct store *store_open(const char *name, bool create_file);
void store_close(struct store *store);

/* A query that fails may have delivered some rows. It rolls back the open transaction. */
enum outcome store_run(struct store *store, struct query query);

/* Runs a statement that takes and returns nothing. */
enum outcome store_do(struct store *store, enum statement statement);

/* Runs a query that returns at most one number; with no row, that is 0. */
enum outcome store_get(struct store *store, struct query query, int64_t *result);

/* Whether a write keeps every other writer waiting. Such a store gives rows no versions: only its
 * log tells that one has changed. */
bool store_has_one_writer(const struct store *store);

/* Rolls back the open transaction, prints `message` as one line unless a retry has just said the
 * same, and returns `outcome`. */
enum outcome store_report(struct store *store, enum outcome outcome, const char *message);

/* A null column reads as 0. */
int64_t column_number(struct column column);

#endif
