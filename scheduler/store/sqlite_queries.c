/* The queries of a running instance, for SQLite. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

/* clang-format off */

/* There is one writer at a time, so counters commit in order. A snapshot is the last revision and
 * the last removal, as in "120/7". A cast reads the first of them. */
#define CURRENT_SNAPSHOT COUNTER("scheduler_entry") " || '/' || " COUNTER("scheduler_removal")
#define SNAPSHOT SNAPSHOT_TEXT
#define LAST_REVISION(snapshot) "CAST(" snapshot " AS integer)"
#define LAST_REMOVAL "CAST(substr(" SNAPSHOT ", instr(" SNAPSHOT ", '/') + 1) AS integer)"
#define SEES(snapshot) "+entry.revision <= " LAST_REVISION(snapshot)
#define IS_SPENT "sequence <= " LAST_REMOVAL

#define ENTRIES "SELECT due_ms, revision, bytes, id FROM scheduler_entry AS entry"

/* SQLite would seek to a row value by its first half only, and then scan a whole millisecond. */
#define ENTRIES_AFTER_KEY(condition)                                                               \
    ENTRIES " WHERE due_ms = " KEY_DUE_MS " AND revision > " KEY_REVISION " AND " condition        \
    " UNION ALL " ENTRIES " WHERE due_ms > " KEY_DUE_MS " AND " condition FIRST_ROWS

/* Text is read as it is asked for, so the handler can end the page when it has enough bytes. */
#define PAGE(rows)                                                                                 \
    " SELECT page.due_ms, page.revision, bytes, " IF_SMALL("task.id") ", " IF_SMALL("payload")     \
    " FROM (" rows ") AS page LEFT JOIN (SELECT id, payload FROM task) AS task USING (id)"

static const char join[] =
    "INSERT INTO scheduler_instance (renewed_ms, lease_ms) VALUES (" NOW_MS ", " NUMBER ")"
    " RETURNING token, " CURRENT_SNAPSHOT;

static const char changes[] =
    "BEGIN;"
    "SELECT NULL, NULL, NULL, " CURRENT_SNAPSHOT " WHERE " TOKEN_STANDS " AND " IS_FOLLOWED
    /* The counters go back if a backup is restored into the file. */
    "  AND " COUNTER("scheduler_entry") " >= " LAST_REVISION(SNAPSHOT)
    "  AND " COUNTER("scheduler_removal") " >= " LAST_REMOVAL ";"
    PAGE(ENTRIES " NOT INDEXED WHERE revision > " LAST_REVISION(SNAPSHOT) " AND " IS_IN_WINDOW
         " UNION ALL SELECT due_ms, revision, 0, NULL FROM scheduler_removal AS entry"
         "   WHERE sequence > " LAST_REMOVAL " AND " IS_IN_WINDOW FIRST_ROWS) ";"
    "COMMIT";

static const char text[] =
    "SELECT task.id, payload, NULL FROM scheduler_entry AS entry CROSS JOIN task USING (id)"
    " WHERE entry.revision = " KEY_REVISION;

/* After a backup is restored, the revisions past the counter will be other tasks'. */
static const char save[] =
    "BEGIN IMMEDIATE;"
    DELETE_SUPERSEDED ";"
    INSERT_POSITION("min(" LAST_REVISION(SNAPSHOT) ", " COUNTER("scheduler_entry") ")") ";"
    "COMMIT";

/* The entries go first, so that the trigger finds no removal to log. */
static const char delete_fired[] =
    "CREATE TEMP TABLE IF NOT EXISTS scheduler_batch (due_ms, revision, bytes, id, bytes_before);"
    "BEGIN IMMEDIATE;"
    WITH_POSITIONS " INSERT INTO scheduler_batch " WITHIN_BYTES(ENTRIES_AFTER_KEY(IS_DELETABLE))
    "  AND " TOKEN_STANDS " AND " IS_FOLLOWED ";"
    "DELETE FROM scheduler_entry WHERE revision IN (SELECT revision FROM scheduler_batch);"
    "DELETE FROM task WHERE id IN (SELECT id FROM scheduler_batch);"
    SUM_UP("scheduler_batch") ";"
    "DELETE FROM scheduler_batch;"
    "COMMIT";

static const char prune[] =
    "DELETE FROM scheduler_removal"
    " WHERE sequence IN (SELECT sequence" FROM_SPENT_REMOVALS " LIMIT " ROWS ") RETURNING 1";

const char *const sqlite_queries[SQL_STATEMENTS] = {
    [SQL_JOIN] = join,
    [SQL_CHANGES] = changes,
    [SQL_LOAD] = WITH_POSITIONS PAGE(ENTRIES_AFTER_KEY(IS_LOADABLE)),
    [SQL_TEXT] = text,
    [SQL_SAVE] = save,
    [SQL_DELETE_FIRED] = delete_fired,
    [SQL_RETIRE] = RETIRE,
    [SQL_PRUNE] = prune,
    [SQL_LEFTOVERS] = LEFTOVERS,
};
