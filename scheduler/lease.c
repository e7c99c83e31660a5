/* Joins, renews and leaves, and works out the shares of the slots. */
#include "scheduler/lease.h"

#include <limits.h>
#include <unistd.h>

#include "scheduler/support.h"

struct census {
    struct lease *lease;
    bool has_expired_peer;
};

/* A token whose reply is lost leaves a row without slots, which expires. */
enum outcome lease_join(struct lease *lease) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const int64_t token = random_number();
    lease->end_ms = steady_ms() + lease->length_ms;
    TRY(store_run(lease->store, (struct query){.statement = SQL_JOIN,
                                               .token = token,
                                               .number = lease->length_ms,
                                               .text = host,
                                               .rows = getpid()}));
    lease->token = token;
    return STORE_OK;
}

enum outcome lease_renew(struct lease *lease, int64_t position) {
    const int64_t end_ms = steady_ms() + lease->length_ms;
    int64_t stands;
    TRY(store_get(lease->store,
                  (struct query){.statement = SQL_RENEW, .token = lease->token, .number = position},
                  &stands));
    lease->end_ms = stands ? end_ms : 0;
    return STORE_OK;
}

enum outcome lease_leave(struct lease *lease) {
    lease->end_ms = 0;
    lease->slots = 0;
    TRY(store_run(lease->store, (struct query){.statement = SQL_LEAVE, .token = lease->token}));
    lease->token = 0;
    return STORE_OK;
}

static bool count_instance(void *context, const struct column *columns) {
    enum { TOKEN, HELD, EXPIRED };
    struct census *census = context;
    struct lease *lease = census->lease;
    const uint64_t held = (uint64_t)column_number(columns[HELD]);
    if (column_number(columns[TOKEN]) == lease->token) {
        lease->rank = lease->instances++;
        lease->stored_slots = held;
    } else if (column_number(columns[EXPIRED])) {
        census->has_expired_peer = true;
    } else {
        lease->instances++;
        lease->free_slots &= ~held;
    }
    return true;
}

enum outcome lease_survey(struct lease *lease) {
    struct census census = {.lease = lease};
    lease->instances = 0;
    lease->rank = -1;
    lease->free_slots = ~lease->slots;
    TRY(store_run(
        lease->store,
        (struct query){.statement = SQL_INSTANCES, .on_row = count_instance, .context = &census}));
    if (lease->rank < 0)
        return STORE_RETRY; /* It has just been evicted, which the next round finds. */
    return census.has_expired_peer ? store_run(lease->store, (struct query){.statement = SQL_EVICT,
                                                                            .token = lease->token})
                                   : STORE_OK;
}

/* A share is a number that follows from the rank, so all instances agree without talking, and a
 * slot moves only if it must. */
int lease_excess(const struct lease *lease) {
    const int share = SLOTS / lease->instances + (lease->rank < SLOTS % lease->instances);
    return __builtin_popcountll(lease->slots) - share;
}

enum outcome lease_settle(struct lease *lease) {
    const uint64_t wanted = lease->slots | slots_pick(lease->free_slots, -lease_excess(lease), 0);
    int64_t held = (int64_t)wanted;
    if (wanted != lease->stored_slots)
        TRY(store_get(
            lease->store,
            (struct query){.statement = SQL_LEASE, .token = lease->token, .slots = wanted}, &held));
    lease->slots |= (uint64_t)held;
    return STORE_OK;
}

uint64_t slots_pick(uint64_t slots, int count, int first) {
    uint64_t picked = 0;
    for (int i = 0; i < SLOTS && __builtin_popcountll(picked) < count; i++)
        picked |= slots & SLOT_BIT((first + i) % SLOTS);
    return picked;
}
