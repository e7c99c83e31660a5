"""Loading ahead, checkpoints, the memory cap and the order of a backlog, on both stores."""

import random
import signal
import time
import unittest

from .harness import NOTICE_S, PAST_MS, SANITIZED, SchedulerTest, ids
from .stores import PostgresStore, Store, now_ms, scratch_folder, wait_until


class OnSqlite(SchedulerTest):
    def test_a_checkpoint_outlives_a_kill_and_spares_what_is_written_after_it(self) -> None:
        added = self.store.add(5000, f"{PAST_MS} + i")
        self.store.refuse_deletions()
        victim = self.start("--lease", "3600")
        victim.wait_for_message("held")
        victim.close()
        self.store.allow_deletions()
        self.store.sql("DELETE FROM scheduler_instance")
        self.assertEqual(self.store.count(), len(added))

        self.store.add(1, str(PAST_MS + 5), prefix="behind")
        self.store.sql("UPDATE task SET due_ms = due_ms WHERE id = 't7'")
        before, after = ids(victim.firings(skip_torn=True)), ids(self.drain())
        self.assertEqual(after[:2], ["behind0", "t7"])
        self.assertNotIn("t0", after)
        self.assertEqual(set(before + after), added | {"behind0"})
        self.assertEqual(self.store.count("scheduler_checkpoint"), 0)

    def test_two_instances_share_a_spike_and_a_kill_in_it_loses_nothing(self) -> None:
        victim, survivor = self.start("--lease", "3600", piped=True), self.start()
        self.wait_for_shares(2)
        added = self.store.add(20_000, f"{now_ms() + 500} + i / 100")
        first = victim.take(100)
        survivor.wait_for_firings(len(added) * 2 // 5)
        victim.stop(signal.SIGKILL)  # Its pipe is full, with most of its share to go.
        self.store.sql("DELETE FROM scheduler_instance WHERE lease_ms = 3600000")
        self.wait_for_rows(0)
        self.assertEqual(set(ids(first + survivor.stop())), added)

    def test_a_backlog_fires_oldest_first_even_at_the_cap(self) -> None:
        added = self.store.add(30_000, f"{PAST_MS} + i * 7919 % 600000", payload=f"'{'x' * 500}'")
        process = self.start("--until-empty", "--memory", "32", piped=True)
        process.wait_for_message("at the memory cap of 32 MB")
        firings = process.finish()
        self.assert_each_once(firings, added)
        due_ms = [firing.due_ms for firing in firings]
        self.assertTrue(due_ms == sorted(due_ms))

    def test_at_the_cap_earlier_tasks_displace_later_ones_and_none_is_lost(self) -> None:
        payload = self.store.repeat("x", 10_000)
        added = self.store.add(400, f"{PAST_MS} + 10000 + i", "late", payload)
        process = self.start("--until-empty", "--memory", "32", piped=True)
        process.take(1)
        for step in range(6):  # Less than a page of changes each, then several pages at once.
            count = 80 if step < 5 else 1000
            added |= self.store.add(count, f"{PAST_MS} + {9 - step}000 + i", f"s{step}-", payload)
            time.sleep(0.25)
        process.wait_for_message("at the memory cap")
        self.assert_each_once(process.finish(), added)

    @unittest.skipIf(SANITIZED, "a sanitizer holds on to freed memory")
    def test_it_loads_minutes_ahead_and_no_more_than_the_cap(self) -> None:
        self.store.add(4000, f"{now_ms() + 240_000} + i", payload=self.store.repeat("x", 20_000))
        capped = self.start("--memory", "50")
        capped.wait_for_message("at the memory cap of 50 MB")
        self.assertLess(capped.peak_memory_mb() or 50, 50)
        self.assertEqual(capped.stop(), [])
        free = self.start()
        wait_until(lambda: (free.peak_memory_mb() or 0) > 80, "it has loaded all")
        self.assertEqual((free.stop(), free.errors()), ([], ""))

    @unittest.skipIf(SANITIZED, "a sanitizer holds on to freed memory")
    def test_a_large_payload_costs_at_most_three_times_its_size(self) -> None:
        size = 30_000_000  # Six times that as JSON, and more than the cap leaves room for.
        self.store.add(1, "0", payload=self.store.repeat("\x01", size))
        process = self.start("--memory", "32")
        self.wait_for_rows(0)
        self.assertLess(process.peak_memory_mb() or size, 3 * size / 1e6)
        (firing,) = process.stop()
        self.assertTrue(firing.payload == "\x01" * size)

    def test_a_bulk_change_is_followed_within_the_second(self) -> None:
        process, added = self.start_blocked("--until-empty", "--memory", "32")
        kept = self.store.add(10_000, f"{PAST_MS} + 5000 + i", prefix="bulk")
        self.store.sql(f"UPDATE task SET payload = 'new' WHERE due_ms >= {PAST_MS + 5000}")
        self.store.sql(f"DELETE FROM task WHERE due_ms - {PAST_MS} BETWEEN 2500 AND 2999")
        time.sleep(NOTICE_S)
        firings = process.finish()
        self.assert_each_once(firings, kept | added - {f"t{i}" for i in range(2500, 3000)})
        self.assertEqual({firing.payload for firing in firings if firing.id in kept}, {"new"})

    def test_the_log_is_emptied(self) -> None:
        self.store.add(40_000, str(2**62))
        self.store.sql("UPDATE task SET payload = 'new'")
        self.assertEqual(self.store.count("scheduler_change"), 120_000)
        instances = [self.start() for _ in range(2)]
        self.store.sql("DELETE FROM task")
        self.wait_until_followed()
        self.assertEqual([instance.stop() for instance in instances], [[], []])

    def test_random_writes_kills_and_peers_lose_nothing_and_fire_nothing_stale(self) -> None:
        seed = random.randrange(2**32)
        chance, output = random.Random(seed), scratch_folder() / "output"
        forms: dict[str, str] = {}  # By id, the payload that must fire.
        expiry_ms: dict[str, int] = {}  # By payload, when a form that was replaced may last fire.
        instances = [self.start("--lease", "1", output=output) for _ in range(2)]
        for step in range(60):
            touched = [f"t{i}" for i in chance.sample(range(300), 40)]
            rows = {id: f"{id}/{step}" for id in touched[:30]}
            values = [str((id, now_ms() + chance.randint(-3000, 3000), rows[id])) for id in rows]
            with self.store.transaction(
                f"DELETE FROM task WHERE id IN {tuple(touched[30:])}",
                f"INSERT INTO task VALUES {', '.join(values)} ON CONFLICT (id)"
                " DO UPDATE SET due_ms = excluded.due_ms, payload = excluded.payload",
            ):
                time.sleep(0.03)
            expiry_ms |= {forms.pop(id): now_ms() + NOTICE_S * 1000 for id in touched if id in forms}
            forms |= rows
            if step % 20 == 10:
                instances.pop(0).close()
                instances.append(self.start("--lease", "1", output=output))
        self.wait_for_rows(0)
        firings = instances[0].firings(skip_torn=True)
        self.assertEqual(set(forms.values()) - {f.payload for f in firings}, set(), f"seed {seed}")
        stale = [f for f in firings if f.fired_ms > expiry_ms.get(f.payload or "", f.fired_ms)]
        self.assertEqual(stale, [], f"seed {seed}")


class OnPostgres(OnSqlite):
    def new_store(self) -> Store:
        return PostgresStore()
