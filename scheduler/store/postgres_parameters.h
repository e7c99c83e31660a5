/* Sends a query's fields to PostgreSQL. */
#ifndef SCHEDULER_POSTGRES_PARAMETERS_H
#define SCHEDULER_POSTGRES_PARAMETERS_H

#include <postgresql/libpq-fe.h>

#include "scheduler/store/store.h"

enum { BYTEA_TYPE = 17 };

/* Sends one statement with every parameter that sql.h names. Returns whether that succeeded. */
bool postgres_send(PGconn *connection, const char *sql, const int64_t *numbers,
                   const struct query *query);

#endif
