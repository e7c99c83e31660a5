/* Pieces of SQL that both databases share. */
#ifndef SCHEDULER_SQL_H
#define SCHEDULER_SQL_H

#include "scheduler/store/store.h"

/* clang-format off */

/* The fields of struct query. */
#define TOKEN "$1"
#define SLOT_SET "$2"
#define KEY_DUE_MS "$3"
#define KEY_TIE "$4"
#define ROWS "$5"
#define BYTES "$6"
#define NUMBER "$7"
#define TEXT "$8"
#define BLOB "$9"

/* The fields of struct item, and its index. SQLite runs a statement that has them once for each
 * item. PostgreSQL gets an array of each. */
#define ITEM_ID "$10"
#define ITEM_VERSION "$11"
#define ITEM_DUE_MS "$12"
#define ITEM_ATTEMPTS "$13"
#define ITEM_ERROR "$14"
#define ITEM_INDEX "$15"

#define SPELL(number) #number
#define SPELLED(macro) SPELL(macro)

/* Leases run on the database's clock. */
#define NOW_MS "(SELECT now_ms FROM scheduler_clock)"

/* The fence. */
#define TOKEN_STANDS "EXISTS (SELECT 1 FROM scheduler_instance WHERE token = " TOKEN ")"

#define IN_SLOTS(slot) "((" SLOT_SET " >> " slot ") & 1 = 1)"

#define INSERT_INSTANCE(position)                                                                  \
    "INSERT INTO scheduler_instance VALUES (" TOKEN ", " TEXT ", " ROWS ", " NOW_MS ", " NOW_MS    \
    ", " NUMBER ", 0, " position ") ON CONFLICT DO NOTHING"

/* No two instances share a slot, so the sum of their sets is the union. */
#define TAKE_SLOTS                                                                                 \
    "UPDATE scheduler_instance SET slots = " SLOT_SET " & ~(SELECT"                                \
    "   CAST(coalesce(sum(slots), 0) AS bigint) FROM scheduler_instance WHERE token <> " TOKEN ")" \
    " WHERE token = " TOKEN " RETURNING slots"

#define CREATE_VERSION_TABLE                                                                       \
    "CREATE TABLE scheduler_schema (version integer PRIMARY KEY);"                                 \
    "INSERT INTO scheduler_schema VALUES (0);"

#define INSTANCE_COLUMNS                                                                           \
    " (token bigint PRIMARY KEY, host text NOT NULL, pid bigint NOT NULL,"                         \
    "  joined_ms bigint NOT NULL, renewed_ms bigint NOT NULL, lease_ms bigint NOT NULL,"           \
    "  slots bigint NOT NULL, position bigint NOT NULL)"

#define CREATE_CHECKPOINTS(blob_type)                                                              \
    "CREATE TABLE scheduler_checkpoint (key bigint PRIMARY KEY, slots bigint NOT NULL,"            \
    "  position bigint NOT NULL, tasks " blob_type " NOT NULL);"

#define CREATE_TASK_FAILED                                                                         \
    "CREATE TABLE task_failed (id text NOT NULL, due_ms bigint NOT NULL, payload text,"            \
    "  attempts integer NOT NULL, error text NOT NULL, failed_ms bigint NOT NULL);"

#define DROP_OLD_LEASES "DROP TABLE scheduler_lease; DROP TABLE scheduler_instance;"

/* The ids of the tasks that version 2 had checkpointed but not yet deleted. `is_seen` says whether
 * a position's snapshot sees an entry. */
#define FIRED_UNDER_VERSION_2(is_seen)                                                             \
    "SELECT id FROM scheduler_entry AS entry WHERE (SELECT is_followed FROM scheduler_health)"     \
    " AND due_ms <= (SELECT max(due_ms) FROM scheduler_position)"                                  \
    " AND EXISTS (SELECT 1 FROM scheduler_position AS saved"                                       \
    "   WHERE (entry.due_ms, entry.revision) <= (saved.due_ms, saved.revision)"                    \
    "   AND (saved.slots >> CAST(entry.revision & 63 AS integer)) & 1 = 1 AND " is_seen ")"

#define DROP_VERSION_2_TABLES                                                                      \
    "DROP VIEW scheduler_health; DROP TABLE scheduler_entry; DROP TABLE scheduler_removal;"        \
    "DROP TABLE scheduler_position;" DROP_OLD_LEASES

/* clang-format on */

#endif
