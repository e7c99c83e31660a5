/* The queries of a running instance, for PostgreSQL. A position is a snapshot, and as a number it
 * is the oldest transaction that was still open. A row's version is its xmin. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

/* clang-format off */

#define SNAPSHOT "CAST(" TEXT " AS pg_snapshot)"
#define OLDEST_OPEN "pg_snapshot_xmin(pg_current_snapshot())::text::bigint"
#define TIE(id) "hashtextextended(" id ", 0)"
#define SLOT(id) "CAST(hashtext(" id " COLLATE \"C\") & 63 AS integer)"

/* TRUNCATE runs no trigger of ours, and so leaves attempts behind. */
static const char join[] =
    "DELETE FROM scheduler_attempt AS attempt WHERE NOT EXISTS ("
    "   SELECT 1 FROM task WHERE task.id = attempt.id AND task.xmin = attempt.version);"
    INSERT_INSTANCE(OLDEST_OPEN);

static const char lease[] =
    "BEGIN; SELECT 1 WHERE pg_advisory_xact_lock(hashtext('tickpool leases')) IS NULL;"
    TAKE_SLOTS "; COMMIT";

/* A table that is truncated, rewritten or replaced gets another file. A trigger that is disabled
 * gets another xmin, even if that is undone. */
static const char state[] =
    "SELECT CAST(" TOKEN_STANDS " AS integer), pg_current_snapshot()::text, " OLDEST_OPEN ","
    " concat(pg_relation_filenode(to_regclass('task')), ' ',"
    "   (SELECT sum(xmin::text::bigint) FROM pg_trigger"
    "     WHERE tgrelid = to_regclass('task') AND tgfoid = to_regproc('scheduler_follow'))), 0";

/* The ranges of transactions that have ended since the position: the gaps between those that are
 * open now, and those that were open then. So a large write costs nothing until it commits. */
#define OPEN_NOW "SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint"
#define ENDED                                                                                      \
    "SELECT greatest(lag(xid) OVER (ORDER BY xid) + 1,"                                            \
    "                pg_snapshot_xmax(" SNAPSHOT ")::text::bigint), xid - 1"                       \
    " FROM (" OPEN_NOW " UNION ALL"                                                                \
    "   SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint) AS unended (xid)"            \
    " UNION ALL SELECT xid, xid"                                                                   \
    " FROM (SELECT pg_snapshot_xip(" SNAPSHOT ")::text::bigint EXCEPT " OPEN_NOW ") AS late (xid)"

#define FROM_LOG(condition)                                                                        \
    " FROM (" ENDED " OFFSET 0) AS ended (low, high), LATERAL (SELECT id, due_ms"                  \
    "   FROM scheduler_change WHERE writer BETWEEN low::text::xid8 AND high::text::xid8"           \
    "   AND " condition " AND due_ms <= " NUMBER " AND " IN_SLOTS(SLOT("id")) " OFFSET 0) AS change"

/* `rows` has due_ms, tie, id, version and payload, in order. */
#define PAGE(rows)                                                                                 \
    "SELECT due_ms, tie, " SLOT("id") ", id::text, version,"                                       \
    "  (SELECT attempts FROM scheduler_attempt AS attempt"                                         \
    "    WHERE attempt.id = page.id COLLATE \"default\" AND attempt.version = page.version),"      \
    "  CASE WHEN fits THEN payload END, CASE WHEN NOT fits THEN octet_length(payload) END"         \
    " FROM (SELECT *, octet_length(payload) <= " SPELLED(LARGE_TASK) " AND"                        \
    "   sum(octet_length(payload)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(payload)"        \
    "     < " BYTES " AS fits FROM (" rows ") AS listed) AS page"

static const char written[] = PAGE(
    "SELECT first.due_ms, 0 AS tie, found.*"
    " FROM (SELECT change.*, row_number() OVER () AS arrival" FROM_LOG("NOT is_removal")
    "   ORDER BY due_ms, arrival LIMIT " ROWS ") AS first"
    " LEFT JOIN LATERAL (SELECT task.id, task.xmin AS version, task.payload::text FROM task"
    "   WHERE task.id = first.id AND task.due_ms + 0 = first.due_ms OFFSET 0) AS found ON true"
    " OFFSET 0");

static const char load[] = PAGE(
    "SELECT due_ms, " TIE("id") " AS tie, id, xmin AS version, payload::text FROM task"
    " WHERE (due_ms, " TIE("id") ") >= (" KEY_DUE_MS ", " KEY_TIE ") AND due_ms <= " NUMBER
    " AND " IN_SLOTS(SLOT("id")) " ORDER BY 1, 2 LIMIT " ROWS);

/* In pieces, because libpq holds a row twice; as bytea, so a piece may end inside a character. */
static const char payload[] =
    "SELECT substr(utf8, start, 1000000), octet_length(utf8)"
    " FROM (SELECT convert_to(payload::text, 'UTF8') AS utf8 FROM task WHERE id = " TEXT
    "       OFFSET 0) AS whole,"
    "   generate_series(1, greatest(octet_length(utf8), 1), 1000000) AS start";

/* It starts where it last ended, so that it steps over no dead rows that a snapshot holds on to. */
static const char prune[] =
    "WITH pruned AS (DELETE FROM scheduler_change WHERE ctid = ANY (ARRAY("
    "   SELECT ctid FROM scheduler_change WHERE writer >= " NUMBER "::text::xid8"
    "   AND writer < (SELECT min(position) FROM scheduler_instance)::text::xid8"
    "   ORDER BY writer LIMIT " ROWS ")) RETURNING writer::text::bigint)"
    " SELECT count(*), coalesce(max(writer), " NUMBER ") FROM pruned";

/* Locks the items' rows. One that the user has locked gets no address, and is left for later. */
#define FROM_ITEMS_ROW " FROM task WHERE task.id = item.id AND task.xmin = item.version::text::xid"
#define WITH_ITEMS                                                                                 \
    "WITH item AS MATERIALIZED ("                                                                  \
    "  SELECT item.*, (SELECT task.ctid" FROM_ITEMS_ROW " FOR UPDATE SKIP LOCKED) AS address"      \
    "  FROM unnest(" ITEM_ID ", " ITEM_VERSION ", " ITEM_DUE_MS ", " ITEM_ATTEMPTS ", " ITEM_ERROR \
    "    , " ITEM_INDEX ") AS item (id, version, due_ms, attempts, error, index)"                  \
    "  WHERE " TOKEN_STANDS ")"
#define SELECT_LOCKED                                                                              \
    " SELECT index FROM item WHERE address IS NULL AND EXISTS (SELECT 1" FROM_ITEMS_ROW " OFFSET 0)"

static const char delete_done[] =
    WITH_ITEMS ", deleted AS (DELETE FROM task WHERE ctid = ANY (ARRAY(SELECT address FROM item)))"
    SELECT_LOCKED;

static const char reschedule[] =
    WITH_ITEMS ","
    " moved AS (UPDATE task SET due_ms = item.due_ms FROM item"
    "   WHERE task.ctid = item.address AND item.attempts < " NUMBER
    "   RETURNING task.id, item.attempts, item.error, task.xmin),"
    " counted AS (INSERT INTO scheduler_attempt SELECT * FROM moved WHERE attempts > 0"
    "   ON CONFLICT (id) DO UPDATE"
    "   SET attempts = excluded.attempts, error = excluded.error, version = excluded.version),"
    " failed AS (DELETE FROM task USING item"
    "   WHERE task.ctid = item.address AND item.attempts >= " NUMBER
    "   RETURNING task.id, task.due_ms, task.payload::text, item.attempts, item.error),"
    " kept AS (INSERT INTO task_failed (id, due_ms, payload, attempts, error, failed_ms)"
    "   SELECT *, " NOW_MS " FROM failed)"
    SELECT_LOCKED;

const char *const postgres_queries[SQL_STATEMENTS] = {
    [SQL_BEGIN_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ",
    [SQL_BEGIN_WRITE] = "BEGIN",
    [SQL_JOIN] = join,
    [SQL_LEASE] = lease,
    [SQL_STATE] = state,
    [SQL_REMOVED] = ("SELECT id" FROM_LOG("is_removal")),
    [SQL_WRITTEN] = written,
    [SQL_LOAD] = load,
    [SQL_PAYLOAD] = payload,
    [SQL_PRUNE] = prune,
    [SQL_CHECKPOINTS] = ("SELECT key, slots, tasks FROM scheduler_checkpoint"
                         " WHERE slots & " SLOT_SET " <> 0 ORDER BY position"),
    [SQL_DELETE] = delete_done,
    [SQL_RESCHEDULE] = reschedule,
};
