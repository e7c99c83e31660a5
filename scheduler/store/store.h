/* The database: what the scheduler asks of it, whether it is SQLite or PostgreSQL.
 *
 * Every call blocks, and only one thread may use a store at a time. While an instance runs, each
 * statement is its own transaction. The README defines entry, slot, token, snapshot and position.
 */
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

/* A set of slots is a uint64_t. */
#define SLOT_BIT(slot) (UINT64_C(1) << (slot))

/* The text of a task with more bytes than this is left out of a page, and read by SQL_TEXT. */
#define LARGE_TASK 1000000

/* The statements, with the fields of the query that they use and, after the arrow, their rows.
 *
 * A page is rows of due_ms, revision, bytes, id and payload, in the order of their keys. It ends at
 * `rows` rows, or soon after `bytes` bytes. */
enum statement {
    /* The schema's. */
    SQL_HAS_SCHEMA,      /* -> 0 or 1 */
    SQL_VERSION,         /* -> version */
    SQL_IS_FOLLOWED,     /* -> 0 or 1: whether the triggers have seen every write of `task` */
    SQL_HAS_TASK_TABLE,  /* -> 0 or 1 */
    SQL_TASK_TABLE_FITS, /* -> 0 or 1: whether its columns and its key will do */
    SQL_BEGIN_SETUP,     /* Excludes other setups until the transaction ends. */
    SQL_END_SETUP,
    SQL_CREATE_TASK_TABLE,
    SQL_CREATE_LEASES,  /* What every version has. */
    SQL_DROP_VERSION_1, /* What only version 1 has. */
    SQL_CREATE_VERSION_2,
    SQL_ATTACH, /* Creates the triggers, makes an entry for every task and evicts every instance. */

    /* The queries of a running instance. */
    SQL_JOIN,      /* number: lease_ms -> token, snapshot */
    SQL_RENEW,     /* token -> token, unless it has been evicted */
    SQL_LEAVE,     /* token */
    SQL_INSTANCES, /* -> token, whether expired; in order of token */
    SQL_EVICT,     /* token. Frees the slots of every other instance that has expired. */
    SQL_SLOTS,     /* -> slot, its holder's token or null */
    SQL_LEASE,     /* token, slots. Takes those of the slots that are free; frees all others. */

    /* token, slots, snapshot, key, rows, bytes -> a page of the changes since the snapshot, up to
     * the key. A removal has 0 bytes and a null id. One more row has a null due_ms, and the new
     * snapshot for its id. That row is missing if the token or the old snapshot no longer stands.
     */
    SQL_CHANGES,
    /* slots, snapshot, key, number: last due_ms, rows, bytes -> a page of the tasks after the key
     * that the snapshot sees and no position covers */
    SQL_LOAD,
    SQL_TEXT,      /* key -> id, a piece of the payload or null, the size of all pieces or null */
    SQL_FIRST_DUE, /* number -> the first due_ms from there on, if any */

    SQL_SAVE, /* token, slots, key, snapshot -> 1 if it saved that position; if evicted, nothing */
    /* token, slots, key, rows, bytes -> due_ms and revision of the last, their number, their bytes.
     * Deletes the next tasks after the key that a position covers. */
    SQL_DELETE_FIRED,
    SQL_RETIRE, /* Deletes the positions that cover nothing any more. */
    SQL_PRUNE,  /* slots, snapshot, rows -> a row for each removal that it deleted from the log */
    SQL_LEFTOVERS, /* slots, snapshot -> any position? any removal to prune? no task? */
    SQL_STATEMENTS,
};

enum { MAX_COLUMNS = 5 };

/* Valid until the handler returns. */
struct column {
    const char *text; /* Or null. Text is terminated, but may also contain NULs. */
    size_t size;
};

/* Returns whether it wants more rows. It may get more regardless. */
typedef bool (*row_handler)(void *context, const struct column *columns);

struct query {
    enum statement statement;
    int64_t token;
    uint64_t slots;
    struct key key;
    int64_t rows, bytes, number;
    const char *snapshot;
    row_handler on_row;
    void *context;
};

/* `name` is a file name or a URL. Returns null if the database cannot be opened. */
struct store *store_open(const char *name, bool create_file);
void store_close(struct store *store);

/* A query that fails may have delivered some rows. */
enum outcome store_run(struct store *store, struct query query);

/* Runs a query that returns at most one number; with no row, that is 0. */
enum outcome store_get(struct store *store, struct query query, int64_t *result);

/* Changes when a connection is lost or made. The next server may lack the last one's commits. */
uint64_t store_session(const struct store *store);

/* Whether a write keeps every other writer waiting. */
bool store_has_one_writer(const struct store *store);

/* Prints `message` as one line, unless a retry has just said the same, and returns `outcome`. */
enum outcome store_report(struct store *store, enum outcome outcome, const char *message);

/* A null column reads as 0. */
int64_t column_number(struct column column);

#endif
