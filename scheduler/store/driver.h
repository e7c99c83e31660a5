/* What store.c needs from each kind of database. */
#ifndef SCHEDULER_DRIVER_H
#define SCHEDULER_DRIVER_H

#include "scheduler/store/store.h"

/* A query's parameters, in the order in which sql.h numbers them. */
enum parameter {
    NUMBER_PARAMETERS = 7,
    TEXT_PARAMETER = NUMBER_PARAMETERS,
    BLOB_PARAMETER,
    ID_PARAMETER,
    VERSION_PARAMETER,
    DUE_MS_PARAMETER,
    ATTEMPTS_PARAMETER,
    ERROR_PARAMETER,
    INDEX_PARAMETER,
    PARAMETERS,
};

enum { MAX_MESSAGE = 1024 };

struct store {
    const struct driver *driver;
    const char *name;  /* May hold a password: never print it. */
    const char *label; /* Its name in messages. */
    void *connection;
    int timeouts[SQL_STATEMENTS];   /* How often each has timed out since it was last prompt. */
    int failed_truncations;         /* Of SQLite's write-ahead log, in a row. */
    int64_t next_truncation_ms;     /* When the next may be tried. */
    char last_message[MAX_MESSAGE]; /* Said once, however often a retry meets it. */
    int64_t last_message_ms;        /* When it was last met. */
};

struct driver {
    enum outcome (*open)(struct store *store, bool create_file);
    void (*close)(struct store *store);
    enum outcome (*run)(struct store *store, const char *sql, const int64_t *numbers,
                        const struct query *query);
    void (*roll_back)(struct store *store); /* If a transaction is open. */
    /* By statement. Together they have those that store.c does not have in portable form. */
    const char *const *schema, *const *queries;
    bool has_one_writer;
};

/* The number that a parameter from VERSION_PARAMETER on, other than the error, has for an item. */
static inline int64_t item_number(const struct query *query, size_t index, int parameter) {
    const struct item *item = &query->items[index];
    return parameter == VERSION_PARAMETER    ? item->version
           : parameter == DUE_MS_PARAMETER   ? item->due_ms
           : parameter == ATTEMPTS_PARAMETER ? item->attempts
                                             : (int64_t)index;
}

extern const struct driver sqlite_driver, postgres_driver;
extern const char *const sqlite_schema[SQL_STATEMENTS], *const sqlite_queries[SQL_STATEMENTS];
extern const char *const postgres_schema[SQL_STATEMENTS], *const postgres_queries[SQL_STATEMENTS];

#endif
