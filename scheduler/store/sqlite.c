/* The connection to an SQLite file. */
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"
#include "scheduler/support.h"

enum {
    BUSY_PAUSE_MS = 1,
    BUSY_PAUSES = 500,
    TRUNCATION_PAUSES = 200, /* While a truncation waits for a reader, every writer waits too. */
    MAX_TRUNCATION_DOUBLINGS = 10,
    MAX_WAL_BYTES = 24 * BYTES_PER_MB,
};

/* SQLite's own handler soon sleeps 100 ms at a time, and would miss the gaps between a peer's
 * batches of deletions. */
static int on_busy(void *unused, int pauses) {
    (void)unused;
    sleep_ms(BUSY_PAUSE_MS);
    return pauses < BUSY_PAUSES;
}

static void roll_back(struct store *store) {
    if (!sqlite3_get_autocommit(store->connection))
        sqlite3_exec(store->connection, "ROLLBACK", NULL, NULL, NULL);
}

static bool is_disk_full(const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && (disk.f_bavail == 0 || (disk.f_files && !disk.f_favail));
}

/* SQLite says "full" only when the disk refuses a write to the database or its log. Of a quota, of
 * the shared-memory file and of a file that it cannot create, it says "I/O error" or "unable to
 * open", and it does not keep errno. */
static bool lacks_space(sqlite3 *db) {
    const int code = sqlite3_errcode(db), detail = sqlite3_extended_errcode(db);
    return code == SQLITE_FULL || detail == SQLITE_IOERR_SHMSIZE || detail == SQLITE_IOERR_WRITE ||
           ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
            is_disk_full(sqlite3_db_filename(db, "main")));
}

static enum outcome report_error(struct store *store) {
    sqlite3 *db = store->connection;
    const int code = sqlite3_errcode(db);
    const bool is_full = lacks_space(db);
    const char *message =
        is_full ? "database or disk is full, or takes no more writes" : sqlite3_errmsg(db);
    /* The user may be rebuilding `task`, which the next round deals with. */
    const bool may_pass = is_full || code == SQLITE_BUSY || code == SQLITE_PROTOCOL ||
                          strcmp(message, "no such table: task") == 0;
    return store_report(store, may_pass ? STORE_RETRY : STORE_FAILED, message);
}

/* Without the interrupt, a checkpoint that cannot get the write lock would go on without it. */
static int on_busy_truncating(void *db, int pauses) {
    if (pauses < TRUNCATION_PAUSES)
        return on_busy(NULL, pauses);
    sqlite3_interrupt(db);
    return false;
}

/* Automatic checkpoints run beside other writers, so under steady writes they never reach the end
 * of the write-ahead log, and it grows. That is also the race of SQLite's WAL-reset bug. This
 * connection therefore checkpoints only under the write lock, and resets the log in the same step.
 */
static void truncate_wal(struct store *store) {
    sqlite3 *db = store->connection;
    struct stat wal;
    if (steady_ms() < store->next_truncation_ms ||
        stat(sqlite3_filename_wal(sqlite3_db_filename(db, "main")), &wal) != 0 ||
        wal.st_size < MAX_WAL_BYTES)
        return;
    /* SQLite calls no handler while another connection is checkpointing. */
    const int64_t end_ms = steady_ms() + (int64_t)TRUNCATION_PAUSES * BUSY_PAUSE_MS;
    int code;
    do {
        sqlite3_busy_handler(db, on_busy_truncating, db);
        code = sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    } while (code == SQLITE_BUSY && steady_ms() < end_ms && on_busy(NULL, 0));
    sqlite3_busy_handler(db, on_busy, NULL);
    if (code == SQLITE_OK) {
        store->failed_truncations = 0;
        return;
    }
    store->failed_truncations += store->failed_truncations < MAX_TRUNCATION_DOUBLINGS;
    store->next_truncation_ms = steady_ms() + ((int64_t)DECIMAL << store->failed_truncations);
}

static void slot_of(sqlite3_context *context, int count, sqlite3_value **id) {
    (void)count;
    const char *text = (const char *)sqlite3_value_text(*id);
    sqlite3_result_int64(context, hash_text(0, text, (size_t)sqlite3_value_bytes(*id)) % SLOTS);
}

static enum outcome open_file(struct store *store, bool create_file) {
    /* After "./", a name such as ":memory:" or "file:x" is a file name like any other. */
    char *path = must_have(sqlite3_mprintf("%s%s", *store->name == '/' ? "" : "./", store->name));
    sqlite3 *db;
    const int flags = SQLITE_OPEN_READWRITE | (create_file ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(path, &db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_free(path);
    store->connection = must_have(db);
    if (code != SQLITE_OK) {
        const int cause = sqlite3_system_errno(db);
        return store_report(store, STORE_FAILED, cause ? strerror(cause) : sqlite3_errmsg(db));
    }
    sqlite3_busy_handler(db, on_busy, NULL);
    sqlite3_wal_autocheckpoint(db, 0);
    sqlite3_create_function(db, "slot_of", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, slot_of,
                            NULL, NULL);
    return STORE_OK;
}

static void close_file(struct store *store) {
    sqlite3_close(store->connection);
}

static void bind_text(sqlite3_stmt *statement, int index, struct column text) {
    sqlite3_bind_text64(statement, index, text.text, text.size, SQLITE_STATIC, SQLITE_UTF8);
}

static int parameter_at(sqlite3_stmt *statement, int index) {
    return (int)strtol(sqlite3_bind_parameter_name(statement, index) + 1, NULL, DECIMAL) - 1;
}

static bool takes_items(sqlite3_stmt *statement) {
    return sqlite3_bind_parameter_index(statement, ITEM_ID) > 0;
}

static void bind(sqlite3_stmt *statement, const int64_t *numbers, const struct query *query,
                 size_t item) {
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement); index++) {
        const int parameter = parameter_at(statement, index);
        if (parameter < NUMBER_PARAMETERS)
            sqlite3_bind_int64(statement, index, numbers[parameter]);
        else if (parameter == TEXT_PARAMETER)
            sqlite3_bind_text(statement, index, query->text, -1, SQLITE_STATIC);
        else if (parameter == BLOB_PARAMETER)
            sqlite3_bind_blob64(statement, index, query->blob.text, query->blob.size,
                                SQLITE_STATIC);
        else if (parameter == ID_PARAMETER)
            bind_text(statement, index, query->items[item].id);
        else if (parameter == ERROR_PARAMETER)
            bind_text(statement, index, query->items[item].error);
        else
            sqlite3_bind_int64(statement, index, item_number(query, item, parameter));
    }
}

/* Returns whether it succeeded. */
static bool step_through(sqlite3_stmt *statement, const struct query *query) {
    int code;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        struct column columns[MAX_COLUMNS] = {0};
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            if (sqlite3_column_type(statement, i) == SQLITE_NULL)
                continue;
            /* As text, a blob would be converted from the encoding of the database. */
            columns[i].text = sqlite3_column_type(statement, i) == SQLITE_BLOB &&
                                      sqlite3_column_bytes(statement, i) > 0
                                  ? must_have((void *)sqlite3_column_blob(statement, i))
                                  : must_have((void *)sqlite3_column_text(statement, i));
            columns[i].size = (size_t)sqlite3_column_bytes(statement, i);
        }
        if (query->on_row && !query->on_row(query->context, columns))
            return true;
    }
    return code == SQLITE_DONE;
}

static enum outcome run(struct store *store, const char *sql, const int64_t *numbers,
                        const struct query *query) {
    int has_moved = 0;
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        return store_report(store, STORE_FAILED, "the file was removed or replaced");

    while (*sql) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(store->connection, sql, -1, &statement, &sql) != SQLITE_OK)
            return report_error(store);
        const size_t runs = takes_items(statement) ? query->item_count : 1;
        bool succeeded = true;
        for (size_t item = 0; item < runs && succeeded; item++) {
            sqlite3_reset(statement);
            bind(statement, numbers, query, item);
            succeeded = step_through(statement, query);
        }
        sqlite3_finalize(statement);
        if (!succeeded)
            return report_error(store);
    }
    if (query->statement == SQL_COMMIT || query->statement == SQL_END_SETUP)
        truncate_wal(store);
    return STORE_OK;
}

const struct driver sqlite_driver = {
    .open = open_file,
    .close = close_file,
    .run = run,
    .roll_back = roll_back,
    .schema = sqlite_schema,
    .queries = sqlite_queries,
    .has_one_writer = true,
};
