/* The connection to PostgreSQL, and finding the server that takes writes. */
#include <postgresql/libpq-fe.h>
#include <stdio.h>

#include "scheduler/store/driver.h"
#include "scheduler/store/postgres_parameters.h"
#include "scheduler/support.h"

enum { PATIENCE_MS = 10 * MS_PER_S, MAX_NAP_MS = 100 };

static const char session_settings[] =
    /* A queue's size swings faster than its statistics, so allow only the plans that scale. */
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;"
    "SET enable_mergejoin = off; SET jit = off; SET work_mem = '16MB';"
    "SET max_parallel_workers_per_gather = 0;"
    "SET default_transaction_isolation = 'read committed'; SET lock_timeout = '2s';"
    "SET idle_in_transaction_session_timeout = '10s';"
    "SET client_encoding = 'UTF8'; SET client_min_messages = error";

static void disconnect(struct store *store) {
    PQfinish(store->connection);
    store->connection = NULL;
}

/* libpq quotes a URL that it cannot parse. And a bare @ or / in a password makes it take part of
 * that password for the host, port or database, which it quotes too. */
static bool is_safe_to_quote(const char *url) {
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    const bool parses = options != NULL;
    PQconninfoFree(options);
    const char *authority = strstr(url, "://") + strlen("://");
    const char *last_at = strrchr(authority, '@');
    return parses && (!last_at || last_at == authority + strcspn(authority, "@/?"));
}

/* The settings notice a server that has silently gone. The URL comes last, so it overrides them. */
static PGconn *dial(const char *url, const char *kind_of_server) {
    const char *const keywords[] = {
        "target_session_attrs", "connect_timeout",           "tcp_user_timeout", "keepalives_idle",
        "keepalives_interval",  "fallback_application_name", "dbname",           NULL};
    const char *const values[] = {kind_of_server,       "4", "10000", "5", "1",
                                  "tickpool-scheduler", url, NULL};
    return must_have(PQconnectdbParams(keywords, values, true));
}

static enum outcome report_no_connection(struct store *store, enum outcome outcome) {
    store_report(store, outcome,
                 is_safe_to_quote(store->name)
                     ? PQerrorMessage(store->connection)
                     : "cannot connect: check the URL, and percent-encode any @ / ? & or % in it");
    disconnect(store);
    return outcome;
}

static enum outcome connect_to_primary(struct store *store) {
    store->connection = dial(store->name, "read-write");
    if (PQstatus(store->connection) != CONNECTION_OK)
        return report_no_connection(store, STORE_RETRY);
    PGresult *result = PQexec(store->connection, session_settings);
    const bool is_ready = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    return is_ready ? STORE_OK : report_no_connection(store, STORE_RETRY);
}

/* That no server answers at the start is more likely a mistake than an outage. If only a standby
 * does, a failover may be under way, and the queries wait for it. */
static enum outcome open_url(struct store *store, bool create_file) {
    (void)create_file;
    store->connection = dial(store->name, "any");
    if (PQstatus(store->connection) != CONNECTION_OK)
        return report_no_connection(store, STORE_FAILED);
    disconnect(store);
    return STORE_OK;
}

static void roll_back(struct store *store) {
    const PGTransactionStatusType status = PQtransactionStatus(store->connection);
    if (status == PQTRANS_INTRANS || status == PQTRANS_INERROR)
        PQclear(PQexec(store->connection, "ROLLBACK"));
}

/* `classes` lists the first two characters of SQLSTATE codes, each with a space after it. */
static bool is_among(const char *state, const char *classes) {
    return state && strstr(classes, (const char[]){state[0], state[1], ' ', '\0'});
}

/* The user is rebuilding it, which the next round deals with. */
static bool lacks_task_table(const char *state, const char *message) {
    return strcmp(state, "42P01") == 0 && strstr(message, "task");
}

static enum outcome report_error(struct store *store, const PGresult *result, bool is_setup) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    /* Waiting does not mend a missing table, privilege or schema. Nor, in a setup, does it mend bad
     * rows, or a user's view of something that must go. */
    const bool lasting = is_among(state, is_setup ? "42 3F 22 23 2B " : "42 3F ") &&
                         !lacks_task_table(state, message);
    const enum outcome outcome = lasting ? STORE_FAILED : STORE_RETRY;
    store_report(store, outcome, message ? message : PQerrorMessage(store->connection));
    /* Class 25 is a server that has become read-only: another may have taken over. */
    if (PQstatus(store->connection) != CONNECTION_OK || !state || is_among(state, "25 "))
        disconnect(store);
    return outcome;
}

static enum outcome report_silence(struct store *store, int timeout_ms) {
    disconnect(store);
    char message[MAX_MESSAGE];
    snprintf(message, sizeof message, "the server has not answered for %d s",
             timeout_ms / MS_PER_S);
    return store_report(store, STORE_RETRY, message);
}

/* Returns false if the server stays silent. A hung one's kernel still answers TCP's probes.
 *
 * libpq may leave part of a TLS record in OpenSSL's buffer, where the socket does not show it. So
 * this also reads when the socket has been quiet for a moment. */
static bool await_result(PGconn *connection, int timeout_ms) {
    for (int silent_ms = 0; PQisBusy(connection);) {
        if (timeout_ms >= 0 && silent_ms >= timeout_ms)
            return false;
        struct pollfd server = {.fd = PQsocket(connection), .events = POLLIN};
        const int nap_ms = (int)smaller(silent_ms + 1, MAX_NAP_MS);
        silent_ms = poll(&server, 1, nap_ms) == 0 ? silent_ms + nap_ms : 0;
        if (!PQconsumeInput(connection))
            break;
    }
    return true;
}

static void deliver_row(const PGresult *result, const struct query *query) {
    struct column columns[MAX_COLUMNS] = {0};
    unsigned char *bytes = NULL; /* No query has two columns of them. */
    for (int i = 0; i < PQnfields(result); i++) {
        if (PQgetisnull(result, 0, i))
            continue;
        columns[i] = (struct column){PQgetvalue(result, 0, i), (size_t)PQgetlength(result, 0, i)};
        if (PQftype(result, i) == BYTEA_TYPE) {
            bytes = must_have(PQunescapeBytea((const void *)columns[i].text, &columns[i].size));
            columns[i].text = (const char *)bytes;
        }
    }
    query->on_row(query->context, columns);
    PQfreemem(bytes);
}

/* Takes the results of what has been sent, unless sending failed. */
static enum outcome receive(struct store *store, bool is_sent, bool is_setup,
                            const struct query *query) {
    PGconn *connection = store->connection;
    if (!is_sent || !PQsetSingleRowMode(connection))
        return report_error(store, NULL, is_setup);

    /* Patience grows, so that a query that is merely slow gets through in the end. */
    int *const timeouts = &store->timeouts[query->statement];
    const int timeout_ms = is_setup ? -1 : PATIENCE_MS * (1 + *timeouts);
    const int64_t began_ms = steady_ms();
    PGresult *result, *failure = NULL;
    bool has_answered;
    while ((has_answered = await_result(connection, timeout_ms)) &&
           (result = PQgetResult(connection))) {
        if (PQresultStatus(result) == PGRES_SINGLE_TUPLE && query->on_row)
            deliver_row(result, query);
        if (PQresultStatus(result) == PGRES_FATAL_ERROR && !failure)
            failure = result;
        else
            PQclear(result);
    }
    enum outcome outcome = STORE_OK;
    if (!has_answered) {
        ++*timeouts;
        outcome = report_silence(store, timeout_ms);
    } else if (failure) {
        outcome = report_error(store, failure, is_setup);
    } else if (steady_ms() - began_ms < PATIENCE_MS) {
        *timeouts = 0;
    }
    PQclear(failure);
    return outcome;
}

/* A script of the schema's goes as it is. The others take parameters, and so go one at a time. */
static enum outcome run(struct store *store, const char *sql, const int64_t *numbers,
                        const struct query *query) {
    if (!store->connection)
        TRY(connect_to_primary(store));
    if (query->statement < SQL_COUNTS) {
        const bool is_setup = PQtransactionStatus(store->connection) == PQTRANS_INTRANS;
        return receive(store, PQsendQuery(store->connection, sql), is_setup, query);
    }
    while (*sql) {
        const size_t length = strcspn(sql, ";");
        char *statement = must_have(strndup(sql, length));
        const bool is_sent = postgres_send(store->connection, statement, numbers, query);
        free(statement);
        TRY(receive(store, is_sent, false, query));
        sql += length + (sql[length] == ';');
    }
    return STORE_OK;
}

const struct driver postgres_driver = {
    .open = open_url,
    .close = disconnect,
    .run = run,
    .roll_back = roll_back,
    .schema = postgres_schema,
    .queries = postgres_queries,
};
