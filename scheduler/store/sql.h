/* Pieces of SQL that both databases share. The dialect defines what some of them need:
 *
 *   SNAPSHOT         the query's snapshot
 *   SEES(snapshot)   whether the row called `entry` was committed when the snapshot was taken
 *   IS_SPENT         the same for a removal, and the query's snapshot */
#ifndef SCHEDULER_SQL_H
#define SCHEDULER_SQL_H

#include "scheduler/store/store.h"

/* clang-format off */

/* The fields of struct query. */
#define TOKEN "$1"
#define SLOTS "$2"
#define KEY_DUE_MS "$3"
#define KEY_REVISION "$4"
#define ROWS "$5"
#define BYTES "$6"
#define NUMBER "$7"
#define SNAPSHOT_TEXT "$8"
#define KEY "(" KEY_DUE_MS ", " KEY_REVISION ")"

#define SPELL(number) #number
#define SPELLED(macro) SPELL(macro)
#define IF_SMALL(column) "CASE WHEN bytes <= " SPELLED(LARGE_TASK) " THEN " column " END"

/* Leases run on the database's clock. */
#define NOW_MS "(SELECT now_ms FROM scheduler_clock)"

/* SQLite only: the last key that a table has given out. */
#define COUNTER(table) "ifnull((SELECT seq FROM sqlite_sequence WHERE name = '" table "'), 0)"

/* The fence. */
#define TOKEN_STANDS "EXISTS (SELECT 1 FROM scheduler_instance WHERE token = " TOKEN ")"

/* Without this, an entry may name a row of another table than the one that is now `task`. */
#define IS_FOLLOWED "(SELECT is_followed FROM scheduler_health)"

#define IN_SLOTS(slots) "((" slots " >> CAST(entry.revision & 63 AS integer)) & 1 = 1)"

/* Whether `position` says that `entry` has fired. */
#define COVERS                                                                                     \
    "entry.due_ms <= position.due_ms"                                                              \
    " AND (entry.due_ms < position.due_ms OR entry.revision <= position.revision)"                 \
    " AND " IN_SLOTS("position.slots") " AND " SEES("position.snapshot")

/* The offset keeps the planner from making a join of it, which would lose the index's order. */
#define WITH_POSITIONS "WITH positions AS MATERIALIZED (SELECT * FROM scheduler_position)"
#define HAS_FIRED "EXISTS (SELECT 1 FROM positions AS position WHERE " COVERS " LIMIT 1 OFFSET 0)"

#define IS_LOADABLE                                                                                \
    "due_ms <= " NUMBER " AND " IN_SLOTS(SLOTS) " AND " SEES(SNAPSHOT) " AND NOT " HAS_FIRED
#define IS_DELETABLE                                                                               \
    "due_ms <= (SELECT max(due_ms) FROM positions) AND " IN_SLOTS(SLOTS) " AND " HAS_FIRED
#define IS_IN_WINDOW IN_SLOTS(SLOTS) " AND (due_ms, revision) <= " KEY

#define FIRST_ROWS " ORDER BY due_ms, revision LIMIT " ROWS

/* Of rows in the order of their keys, those that begin within the query's bytes. */
#define WITHIN_BYTES(rows)                                                                         \
    "SELECT * FROM ("                                                                              \
    "  SELECT *, sum(bytes) OVER (ORDER BY due_ms, revision ROWS UNBOUNDED PRECEDING) - bytes"     \
    "    AS bytes_before FROM (" rows ") AS listed"                                                \
    ") AS summed WHERE bytes_before < " BYTES

#define SUM_UP(batch)                                                                              \
    "SELECT due_ms, revision, (SELECT count(*) FROM " batch "), bytes_before + bytes"              \
    " FROM " batch " ORDER BY due_ms DESC, revision DESC LIMIT 1"

/* An instance's snapshots only advance, so its new position covers those with no later key. */
#define DELETE_SUPERSEDED                                                                          \
    "DELETE FROM scheduler_position WHERE token = " TOKEN " AND slots = " SLOTS                    \
    " AND (due_ms, revision) <= " KEY " AND " TOKEN_STANDS
#define INSERT_POSITION(snapshot)                                                                  \
    "INSERT INTO scheduler_position"                                                               \
    " SELECT " TOKEN ", " SLOTS ", " KEY_DUE_MS ", " KEY_REVISION ", " snapshot                    \
    " WHERE " TOKEN_STANDS " RETURNING 1"

#define RETIRE                                                                                     \
    "DELETE FROM scheduler_position AS position WHERE NOT EXISTS ("                                \
    " SELECT 1 FROM scheduler_entry AS entry WHERE " COVERS " ORDER BY due_ms LIMIT 1 OFFSET 0)"

/* Only a slot's holder reads its removals, and the next holder starts from a later snapshot. */
#define FROM_SPENT_REMOVALS                                                                        \
    " FROM scheduler_removal AS entry WHERE " IN_SLOTS(SLOTS) " AND " IS_SPENT

#define LEFTOVERS                                                                                  \
    "SELECT CAST(EXISTS (SELECT 1 FROM scheduler_position) AS integer),"                           \
    " CAST(EXISTS (SELECT 1" FROM_SPENT_REMOVALS ") AS integer),"                                  \
    " CAST(" IS_FOLLOWED " AND (SELECT min(due_ms) FROM scheduler_entry) IS NULL AS integer)"

/* It needs scheduler_instance. */
#define CREATE_SLOTS_AND_VERSION                                                                   \
    "CREATE TABLE scheduler_lease ("                                                               \
    "  slot integer PRIMARY KEY,"                                                                  \
    "  token bigint REFERENCES scheduler_instance ON DELETE SET NULL);"                            \
    "WITH RECURSIVE every(slot) AS (SELECT 0 UNION SELECT slot + 1 FROM every WHERE slot < 63)"    \
    "  INSERT INTO scheduler_lease (slot) SELECT slot FROM every;"                                 \
    "CREATE TABLE scheduler_schema (version integer PRIMARY KEY);"                                 \
    "INSERT INTO scheduler_schema VALUES (0);"

#define CREATE_POSITIONS(snapshot_type)                                                            \
    "CREATE TABLE scheduler_position ("                                                            \
    "  token bigint NOT NULL,"                                                                     \
    "  slots bigint NOT NULL,"                                                                     \
    "  due_ms bigint NOT NULL,"                                                                    \
    "  revision bigint NOT NULL,"                                                                  \
    "  snapshot " snapshot_type " NOT NULL);"

/* clang-format on */

#endif
