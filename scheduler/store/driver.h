/* What store.c needs from each kind of database. */
#ifndef SCHEDULER_DRIVER_H
#define SCHEDULER_DRIVER_H

#include "scheduler/store/store.h"

/* A statement's parameters are the numbers and then the snapshot, as sql.h names them. */
enum { NUMBER_PARAMETERS = 7, MAX_MESSAGE = 1024 };

struct store {
    const struct driver *driver;
    const char *name;  /* May hold a password: never print it. */
    const char *label; /* Its name in messages. */
    void *connection;
    uint64_t session;
    int timeouts[SQL_STATEMENTS];   /* How often each has timed out since it was last prompt. */
    char last_message[MAX_MESSAGE]; /* Said once, however often a retry meets it. */
};

struct driver {
    enum outcome (*open)(struct store *store, bool create_file);
    void (*close)(struct store *store);
    /* A failure rolls back the open transaction, if there is one. */
    enum outcome (*run)(struct store *store, const char *sql, const int64_t *numbers,
                        const struct query *query);
    void (*roll_back)(struct store *store); /* If a transaction is open. */
    /* By statement. Together they have those that store.c does not have in portable form. */
    const char *const *schema, *const *queries;
    bool has_one_writer;
};

extern const struct driver sqlite_driver, postgres_driver;
extern const char *const sqlite_schema[SQL_STATEMENTS], *const sqlite_queries[SQL_STATEMENTS];
extern const char *const postgres_schema[SQL_STATEMENTS], *const postgres_queries[SQL_STATEMENTS];

#endif
