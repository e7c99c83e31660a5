/* The queries of a running instance, for PostgreSQL. Each must be a single statement. */
#include "scheduler/store/driver.h"
#include "scheduler/store/sql.h"

/* clang-format off */

#define SNAPSHOT "CAST(" SNAPSHOT_TEXT " AS pg_snapshot)"
#define SEES(snapshot) "pg_visible_in_snapshot(entry.writer, " snapshot ")"
#define IS_SPENT "writer < pg_snapshot_xmax(" SNAPSHOT ") AND " SEES(SNAPSHOT)

#define ENTRIES_AFTER_KEY(condition)                                                               \
    "SELECT ctid AS address, * FROM scheduler_entry AS entry"                                      \
    " WHERE (due_ms, revision) > " KEY " AND " condition FIRST_ROWS

#define PAGE(rows)                                                                                 \
    " SELECT due_ms, revision, bytes, " IF_SMALL("found.id::text") ", " IF_SMALL("payload::text")  \
    " FROM (" WITHIN_BYTES(rows) ") AS page LEFT JOIN LATERAL ("                                   \
    "   SELECT id, payload FROM task WHERE id = page.id OFFSET 0) AS found ON true"                \
    " ORDER BY due_ms, revision"

static const char join[] =
    "INSERT INTO scheduler_instance (renewed_ms, lease_ms, snapshot)"
    " VALUES (" NOW_MS ", " NUMBER ", pg_current_snapshot()::text) RETURNING token, snapshot";

/* The ranges of transactions that have ended since the snapshot: the gaps between those that are
 * open now, and those that were open then. So a large write costs nothing until it commits. */
#define OPEN_NOW "SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint"
#define ENDED                                                                                      \
    "SELECT greatest(lag(xid) OVER (ORDER BY xid) + 1,"                                            \
    "                pg_snapshot_xmax(" SNAPSHOT ")::text::bigint), xid - 1"                       \
    " FROM (" OPEN_NOW " UNION ALL"                                                                \
    "   SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint) AS unended (xid)"            \
    " UNION ALL SELECT xid, xid"                                                                   \
    " FROM (SELECT pg_snapshot_xip(" SNAPSHOT ")::text::bigint EXCEPT " OPEN_NOW ") AS late (xid)"

#define IN_RANGE " WHERE writer BETWEEN low::text::xid8 AND high::text::xid8"
#define FROM_LOG                                                                                   \
    " FROM ended, LATERAL (SELECT due_ms, revision, bytes, id FROM scheduler_entry" IN_RANGE       \
    "   UNION ALL SELECT due_ms, revision, 0, NULL FROM scheduler_removal" IN_RANGE                \
    "   OFFSET 0) AS entry"

/* A crash or a failover may lose the last commits, and then gives their numbers to others, which a
 * snapshot from before would wrongly see. So each new snapshot is stored before it is used: a
 * server that has it also has all that it sees. The update runs last, so it holds no lock while
 * the rows are sent. */
static const char changes[] =
    "WITH ended (low, high) AS MATERIALIZED (" ENDED "),"
    " next AS MATERIALIZED ("
    "   SELECT CASE WHEN EXISTS (SELECT 1" FROM_LOG ") THEN pg_current_snapshot()::text"
    "     ELSE snapshot END AS snapshot"
    "   FROM scheduler_instance"
    "   WHERE token = " TOKEN " AND snapshot = " SNAPSHOT_TEXT " AND " IS_FOLLOWED "),"
    " stored AS (UPDATE scheduler_instance AS instance SET snapshot = next.snapshot FROM next"
    "   WHERE token = " TOKEN " AND instance.snapshot <> next.snapshot)"
    " SELECT NULL::bigint, NULL::bigint, NULL::integer, snapshot, NULL::text FROM next"
    " UNION ALL (" PAGE("SELECT entry.*" FROM_LOG " WHERE " IS_IN_WINDOW FIRST_ROWS) ")";

/* In pieces, because libpq holds a row twice; as bytea, so a piece may end inside a character. */
static const char text[] =
    "SELECT id, substr(utf8, start, 1000000), octet_length(utf8)"
    " FROM (SELECT id::text, convert_to(payload::text, 'UTF8') AS utf8 FROM task"
    "       WHERE id = (SELECT id FROM scheduler_entry WHERE (due_ms, revision) = " KEY ")"
    "       OFFSET 0) AS whole,"
    "   generate_series(1, greatest(octet_length(utf8), 1), 1000000) AS start";

/* It locks a task before its entry, as the user's writes do, and leaves one that is locked for
 * later. One that was written meanwhile has new addresses, which this statement cannot see. The
 * entries are gone by the time the trigger runs, so it finds no removal to log. */
static const char delete_fired[] =
    WITH_POSITIONS ","
    " batch AS MATERIALIZED (" WITHIN_BYTES(ENTRIES_AFTER_KEY(IS_DELETABLE))
    "   AND " TOKEN_STANDS " AND " IS_FOLLOWED "),"
    " locked AS MATERIALIZED (SELECT id, address,"
    "   (SELECT ctid FROM task WHERE id = batch.id FOR UPDATE SKIP LOCKED) AS task_address"
    "   FROM batch),"
    " entries AS (DELETE FROM scheduler_entry WHERE ctid = ANY (ARRAY("
    "   SELECT address FROM locked WHERE task_address IS NOT NULL"
    "     OR NOT EXISTS (SELECT 1 FROM task WHERE id = locked.id OFFSET 0)))),"
    " tasks AS (DELETE FROM task WHERE ctid = ANY (ARRAY(SELECT task_address FROM locked))) "
    SUM_UP("batch");

static const char prune[] =
    "DELETE FROM scheduler_removal"
    " WHERE ctid = ANY (ARRAY(SELECT ctid" FROM_SPENT_REMOVALS " LIMIT " ROWS ")) RETURNING 1";

const char *const postgres_queries[SQL_STATEMENTS] = {
    [SQL_JOIN] = join,
    [SQL_CHANGES] = changes,
    [SQL_LOAD] = WITH_POSITIONS PAGE(ENTRIES_AFTER_KEY(IS_LOADABLE)),
    [SQL_TEXT] = text,
    [SQL_SAVE] = "WITH superseded AS (" DELETE_SUPERSEDED ") " INSERT_POSITION(SNAPSHOT),
    [SQL_DELETE_FIRED] = delete_fired,
    [SQL_RETIRE] = RETIRE,
    [SQL_PRUNE] = prune,
    [SQL_LEFTOVERS] = LEFTOVERS,
};
