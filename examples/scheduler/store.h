/* The database: what the scheduler asks of it, whether it is SQLite or PostgreSQL.
 *
 * Every call blocks, and only one thread may use a store at a time. While an instance runs, each
 * statement is its own transaction, so a paused instance holds no lock in PostgreSQL. */
#ifndef SCHEDULER_STORE_H
#define SCHEDULER_STORE_H

#include <stdbool.h>
#include <stdint.h>

struct store;

/* A failure has been reported on standard error by the time it is returned. */
enum outcome {
    STORE_OK,
    STORE_RETRY, /* Locked or unreachable, for now. */
    STORE_FAILED,
};

/* A slot is what an instance leases: one of 32 shards of a one-minute bucket. As in a timing wheel,
 * buckets two minutes apart share their slots, so any due time falls into one of 64. A set of
 * slots is a uint64_t. */
#define SLOT_BIT(slot) (UINT64_C(1) << (slot))

/* The statements, with their parameters and, after the arrow, their rows.
 *
 * A token names one instance until its leases lapse, and is never used again. A key is a JSON value
 * that names one revision of a task: writing the row, even unchanged, gives it another key. */
enum statement {
    SQL_BEGIN_INIT, /* Excludes other inits until SQL_END_INIT. */
    SQL_CREATE_SCHEMA,
    SQL_END_INIT,
    SQL_HAS_SCHEMA, /* -> 0 or 1 */
    SQL_VERSION,    /* -> version */
    SQL_JOIN,       /* lease_ms -> token */
    SQL_RENEW,      /* token -> token, unless it has been evicted */
    SQL_LEAVE,      /* token */
    SQL_INSTANCES,  /* -> token, whether expired; in order of token */
    SQL_EVICT,      /* token. Frees the slots of every other instance that has expired. */
    SQL_SLOTS,      /* -> slot, its holder's token or null, its earliest due_ms or null */
    SQL_LEASE,      /* token, slots. Takes those of the slots that are free; frees all others. */
    SQL_SCAN,       /* token, slots, horizon_ms, limit per slot -> key, bytes; earliest first */
    SQL_FETCH,      /* text: array of keys -> key, slot, due_ms, id as JSON, payload as JSON */
    SQL_CHECKPOINT, /* token, text: array of keys. Deletes them, unless the token was evicted. */
    SQL_STATEMENTS,
};

enum { MAX_NUMBERS = 4, MAX_COLUMNS = 5 };

/* Columns arrive as text, or null, and are valid during the call. */
typedef void (*row_handler)(void *context, const char *const *columns);

struct query {
    enum statement statement;
    int64_t numbers[MAX_NUMBERS]; /* The first parameters. */
    const char *text;             /* The last parameter, if it is text. */
    row_handler on_row;
    void *context;
};

/* `name` is a file name or a URL. Returns null if the database cannot be opened. */
struct store *store_open(const char *name, bool create_file);
void store_close(struct store *store);

/* Creates the schema unless it is there. */
enum outcome store_init(struct store *store);

/* Fails unless the schema is there, in the version that this program knows. */
enum outcome store_check(struct store *store);

enum outcome store_run(struct store *store, struct query query);

/* Runs a query that returns at most one number; with no row, that is 0. */
enum outcome store_get(struct store *store, struct query query, int64_t *result);

/* A null column reads as 0. */
int64_t column_number(const char *column);

#endif
