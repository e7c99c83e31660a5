/* What store.c needs from each kind of database. */
#ifndef SCHEDULER_DRIVER_H
#define SCHEDULER_DRIVER_H

#include "examples/scheduler/store.h"

enum { SCHEMA_VERSION = 1, MAX_MESSAGE = 1024 };

struct store {
    const struct driver *driver;
    const char *name;  /* May hold a password: never print it. */
    const char *label; /* Its name in messages. */
    void *connection;
    char last_message[MAX_MESSAGE]; /* Said once, however often a retry meets it. */
};

struct driver {
    enum outcome (*open)(struct store *store, bool create_file);
    void (*close)(struct store *store);
    /* With no parameter, `sql` may be a script. */
    enum outcome (*run)(struct store *store, const char *sql, const char *const *parameters,
                        int count, const struct query *query);
    const char *sql[SQL_STATEMENTS]; /* Those that store.c does not have in portable form. */
};

extern const struct driver sqlite_driver, postgres_driver;

/* Prints `message` and returns `outcome`. */
enum outcome store_report(struct store *store, enum outcome outcome, const char *message);

/* The part of the schema that is the same everywhere. It needs scheduler_instance. */
#define COMMON_SCHEMA                                                                              \
    "CREATE TABLE scheduler_lease ("                                                               \
    "  slot integer PRIMARY KEY,"                                                                  \
    "  token bigint REFERENCES scheduler_instance ON DELETE SET NULL);"                            \
    "WITH RECURSIVE every(slot) AS (SELECT 0 UNION SELECT slot + 1 FROM every WHERE slot < 63)"    \
    "  INSERT INTO scheduler_lease (slot) SELECT slot FROM every;"                                 \
    "CREATE TABLE scheduler_schema (version integer PRIMARY KEY);"                                 \
    "INSERT INTO scheduler_schema VALUES (1);"

/* Whether a row of scheduler_lease is in the set of slots that is parameter 2. */
#define SLOT_IS_LISTED "((CAST($2 AS bigint) >> slot) & 1 = 1)"

/* The fence: whether the token that is parameter 1 still stands. */
#define TOKEN_STANDS "EXISTS (SELECT 1 FROM scheduler_instance WHERE token = $1)"

#endif
