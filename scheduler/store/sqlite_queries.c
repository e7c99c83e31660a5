/* The queries of a running instance, for SQLite. There is one writer at a time, so the log commits
 * in order. A position is the sequence and the nonce of its last row, as in "120/-77". A cast reads
 * the first of them. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

/* clang-format off */

#define SEQUENCE "CAST(" TEXT " AS integer)"
#define LAST_SEQUENCE "(SELECT ifnull(max(sequence), 0) FROM scheduler_change)"
#define POSITION_AT(sequence)                                                                      \
    "ifnull((SELECT sequence || '/' || nonce FROM scheduler_change WHERE sequence = " sequence     \
    "), '0')"

/* The schema's version changes with every restored backup. REPLACE runs no trigger for a row that
 * it displaces, which matters if any key but the exact id can do that. */
static const char state[] =
    "SELECT " TOKEN_STANDS " AND (SELECT is_followed FROM scheduler_health)"
    "   AND ifnull(" TEXT " = " POSITION_AT(SEQUENCE) ", true),"
    " " POSITION_AT(LAST_SEQUENCE) ", " LAST_SEQUENCE ","
    " (SELECT schema_version FROM pragma_schema_version),"
    " EXISTS (SELECT 1 FROM pragma_index_list('task') AS list, pragma_index_xinfo(list.name) AS part"
    "   WHERE list.\"unique\" AND part.key AND (part.name IS NOT 'id' OR part.coll <> 'BINARY'))"
    " OR EXISTS (SELECT 1 FROM pragma_table_info('task') WHERE pk AND name <> 'id')";

/* Text is read as it is asked for, so the handler can end the page when it has enough bytes. */
#define PAGE_COLUMNS                                                                               \
    " slot_of(task.id), task.id, 0,"                                                               \
    " (SELECT attempts FROM scheduler_attempt AS attempt WHERE attempt.id = task.id),"             \
    " CAST(task.payload AS text), NULL"

static const char written[] =
    "SELECT first.due_ms, 0," PAGE_COLUMNS
    " FROM (SELECT id, due_ms FROM scheduler_change WHERE sequence > " SEQUENCE
    "   AND due_ms <= " NUMBER " AND " IN_SLOTS("slot_of(id)")
    "   ORDER BY due_ms, sequence LIMIT " ROWS ") AS first"
    " LEFT JOIN task ON task.id = first.id AND +task.due_ms = first.due_ms";

/* SQLite would seek to a row value by its first half only, and then scan a whole millisecond. */
#define TASKS_WHERE(condition)                                                                     \
    "SELECT due_ms, _rowid_," PAGE_COLUMNS " FROM task INDEXED BY scheduler_due"                   \
    " WHERE " condition " AND due_ms <= " NUMBER " AND " IN_SLOTS("slot_of(id)")

static const char load[] =
    TASKS_WHERE("due_ms = " KEY_DUE_MS " AND _rowid_ >= " KEY_TIE)
    " UNION ALL " TASKS_WHERE("due_ms > " KEY_DUE_MS) " ORDER BY 1, 2 LIMIT " ROWS;

/* The row at each position stays, for its nonce. */
static const char prune[] =
    "DELETE FROM scheduler_change WHERE sequence < (SELECT min(position) FROM ("
    "   SELECT position FROM scheduler_instance UNION ALL SELECT position FROM scheduler_checkpoint"
    "   UNION ALL SELECT min(sequence) + " ROWS " FROM scheduler_change"
    "   UNION ALL SELECT " LAST_SEQUENCE "));"
    "SELECT changes(), 0";

static const char checkpoints[] =
    "SELECT key, slots, tasks, position, 1 FROM scheduler_checkpoint WHERE slots & " SLOT_SET
    " UNION ALL SELECT NULL, NULL, id, sequence, 0 FROM scheduler_change"
    "   WHERE sequence > (SELECT min(position) FROM scheduler_checkpoint WHERE slots & " SLOT_SET ")"
    "   AND " IN_SLOTS("slot_of(id)") " ORDER BY 4, 5";

/* The first comparison can use the table's key, whatever its collation. */
#define FROM_ITEMS_ROW " FROM task WHERE id = " ITEM_ID " AND +id = " ITEM_ID " COLLATE BINARY"
#define HAS_FAILED " AND " ITEM_ATTEMPTS " >= " NUMBER

static const char reschedule[] =
    "INSERT INTO task_failed (id, due_ms, payload, attempts, error, failed_ms)"
    " SELECT id, due_ms, payload, " ITEM_ATTEMPTS ", " ITEM_ERROR ", " NOW_MS
    FROM_ITEMS_ROW HAS_FAILED ";"
    "DELETE" FROM_ITEMS_ROW HAS_FAILED ";"
    "UPDATE task SET due_ms = " ITEM_DUE_MS " WHERE _rowid_ = (SELECT _rowid_" FROM_ITEMS_ROW ")"
    " AND " ITEM_ATTEMPTS " < " NUMBER ";"
    "REPLACE INTO scheduler_attempt SELECT id, " ITEM_ATTEMPTS ", " ITEM_ERROR FROM_ITEMS_ROW
    " AND " ITEM_ATTEMPTS " BETWEEN 1 AND " NUMBER " - 1";

/* SQL_STATE has checked the token in the same transaction as each write of `task`. */
const char *const sqlite_queries[SQL_STATEMENTS] = {
    [SQL_BEGIN_READ] = "BEGIN",
    [SQL_BEGIN_WRITE] = "BEGIN IMMEDIATE",
    [SQL_JOIN] = (INSERT_INSTANCE(LAST_SEQUENCE)),
    [SQL_LEASE] = (TAKE_SLOTS),
    [SQL_STATE] = state,
    [SQL_REMOVED] = ("SELECT id FROM scheduler_change WHERE sequence > " SEQUENCE),
    [SQL_WRITTEN] = written,
    [SQL_LOAD] = load,
    [SQL_MISSING] = ("SELECT " ITEM_INDEX " WHERE NOT EXISTS (SELECT 1" FROM_ITEMS_ROW ")"),
    [SQL_PRUNE] = prune,
    [SQL_CHECKPOINTS] = checkpoints,
    [SQL_DELETE] = ("DELETE" FROM_ITEMS_ROW),
    [SQL_RESCHEDULE] = reschedule,
};
