"""A real primary and a standby that streams from it."""

import signal

from .harness import Process, SchedulerTest, ids
from .stores import PostgresServer, PostgresStore, Store, now_ms


class Failover(SchedulerTest):
    def new_store(self) -> Store:
        self.primary = PostgresServer()
        self.addCleanup(self.primary.stop)
        store = PostgresStore(server=self.primary)
        self.standby = PostgresServer(self.primary)
        self.addCleanup(self.standby.stop)
        self.both = self.standby.url(store.database, self.primary)
        store.name = self.both + "?target_session_attrs=read-write"  # For the test's own SQL.
        return store

    def run_on_both(self) -> Process:
        Process("init", self.both).finish()
        process = Process("run", self.both)
        self.addCleanup(process.close)
        return process

    def wait_for_standby(self) -> None:
        sent = self.store.sql("SELECT pg_current_wal_lsn()")
        self.wait_for_rows(1, f"pg_stat_replication WHERE flush_lsn >= '{sent}'")

    def test_it_passes_over_the_standby_and_follows_its_promotion(self) -> None:
        process = self.run_on_both()
        added = self.store.add(3000, f"{now_ms() + 500} + i")
        self.wait_for_standby()
        process.wait_for_firings(500)
        self.primary.stop()
        late = Process("run", self.both)
        self.addCleanup(late.close)
        for waiting in process, late:
            waiting.wait_for_message("read-only")
        self.standby.run("pg_ctl", "promote")
        added |= self.store.add(10, "0", prefix="after")
        self.wait_for_rows(0)
        self.assertEqual(set(ids(process.stop() + late.stop())), added)

    def test_it_leaves_a_primary_that_was_made_read_only(self) -> None:
        process = self.run_on_both()
        self.wait_for_rows(1, "scheduler_instance WHERE slots = -1")
        added = self.store.add(10, str(2**62))
        self.wait_for_standby()
        self.store.script(
            "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf();"
        )
        process.wait_for_message("read-only")
        self.standby.run("pg_ctl", "promote")
        self.store.sql("UPDATE task SET due_ms = 0")
        self.wait_for_rows(0)
        self.assert_each_once(process.stop(), added)

    def test_tasks_that_take_the_numbers_of_lost_commits_still_fire(self) -> None:
        """The standby lags, so its new transactions look old to the instance's snapshot."""
        process = self.run_on_both()
        self.wait_for_rows(1, "scheduler_instance WHERE slots = -1")
        added = self.store.add(10, str(2**62), prefix="kept")
        self.wait_for_standby()
        self.standby.stop()
        self.store.script("UPDATE task SET due_ms = due_ms;" * 30 + "UPDATE task SET due_ms = 0;")
        self.wait_for_rows(0)

        # Its last firing has no checkpoint when the primary goes.
        with self.store.transaction("LOCK scheduler_checkpoint IN EXCLUSIVE MODE"):
            self.store.add(1, str(now_ms()), prefix="lost")
            process.wait_for_firings(len(added) + 1)
            process.pause()
        self.primary.stop()
        self.standby.start()
        self.standby.run("pg_ctl", "promote")
        self.store.sql("UPDATE task SET due_ms = 0, payload = 'new'")
        process.process.send_signal(signal.SIGCONT)
        self.wait_for_rows(0)
        self.assertEqual({f.id for f in process.stop() if f.payload == "new"}, added)
