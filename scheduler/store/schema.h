/* Brings a store into the form that this program needs. */
#ifndef SCHEDULER_SCHEMA_H
#define SCHEDULER_SCHEMA_H

#include "scheduler/store/store.h"

/* In one transaction, migrates an older schema, and attaches the triggers again if `task` has been
 * rebuilt. With `may_create` it also creates what is missing. Only reads if all is well. */
enum outcome schema_prepare(struct store *store, bool may_create);

/* Fails unless the schema is the present one. Changes nothing. */
enum outcome schema_check(struct store *store);

#endif
