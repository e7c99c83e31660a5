"""What goes on around the scheduler on PostgreSQL: administration, replication, dumps and proxies."""

import contextlib
import select
import socket
import ssl
import subprocess
import threading
import time

from .harness import NOTICE_S, Process, SchedulerTest
from .stores import PostgresServer, PostgresStore, now_ms, scratch_folder, wait_until


class Upkeep(SchedulerTest):
    store: PostgresStore

    def new_store(self) -> PostgresStore:
        return PostgresStore()

    def statistic(self, query: str) -> int:
        """A session reports its counts at the latest when it ends."""
        others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        self.wait_for_rows(0, others + " AND backend_type = 'client backend'")
        return int(self.store.sql(query))

    def tasks_loaded(self) -> int:
        """Loading a task looks up its attempts, as does deleting one."""
        return self.statistic(
            "SELECT idx_scan - (SELECT n_tup_del FROM pg_stat_user_tables WHERE relname = 'task')"
            " FROM pg_stat_user_indexes WHERE relname = 'scheduler_attempt'"
        )

    def test_routine_administration_changes_nothing(self) -> None:
        self.store.add(1000, str(now_ms() + 200_000), prefix="loaded")
        added = self.store.add(1500, f"{now_ms()} + i * 2")
        process = self.start()
        process.wait_for_firings(1)
        for statement in [
            "CREATE ROLE keeper; GRANT SELECT (id, due_ms), UPDATE (payload) ON task TO keeper",
            "ALTER TABLE task ALTER due_ms SET STATISTICS 500",
            "ALTER TABLE task ALTER payload SET DEFAULT ''",
            "ALTER TABLE task OWNER TO keeper",
            "COMMENT ON TABLE task IS 'ours'; VACUUM ANALYZE task",
        ]:
            self.store.sql(statement)
            time.sleep(0.25)
        process.wait_for_firings(len(added))
        self.assert_each_once(process.stop(), added)
        self.assertEqual(process.errors(), "")
        self.assertAlmostEqual(self.tasks_loaded(), 2500, delta=100)

    def test_a_rewrite_of_the_table_repeats_nothing(self) -> None:
        process, added = self.start_blocked("--until-empty")
        self.store.script("VACUUM FULL task; REINDEX TABLE task; CLUSTER task USING task_pkey;")
        time.sleep(NOTICE_S)
        self.assert_each_once(process.finish(), added)

    def test_a_join_and_a_leave_load_only_the_share_that_moves(self) -> None:
        count = len(self.store.add(4000, str(now_ms() + 200_000)))
        first = self.start()
        self.wait_for_shares(1)
        second = self.start()
        self.wait_for_shares(2)
        time.sleep(NOTICE_S)
        second.stop()
        self.wait_for_shares(1)
        time.sleep(NOTICE_S)
        first.stop()
        loaded = self.tasks_loaded()
        self.assertTrue(1.8 * count < loaded < 2.2 * count, "all, then half, then half again")

    def test_logical_replication_of_all_tables_goes_on(self) -> None:
        server = PostgresServer(None, "wal_level=logical")
        self.addCleanup(server.stop)
        self.store, copy = PostgresStore(server=server), PostgresStore(server=server)
        Process("init", self.store.name).finish()
        dump = [str(server.programs / "pg_dump"), "--schema-only", self.store.name]
        copy.script(subprocess.check_output(dump, text=True))
        self.store.script(
            "CREATE PUBLICATION everything FOR ALL TABLES;"
            "SELECT pg_create_logical_replication_slot('copy', 'pgoutput');"
        )
        copy.sql(
            f"CREATE SUBSCRIPTION copy CONNECTION '{self.store.name}' PUBLICATION everything"
            " WITH (create_slot = false)"
        )
        wait_until(lambda: not copy.count("pg_subscription_rel WHERE srsubstate <> 'r'"), "copied")

        self.store.add(3000, "0")
        self.start("--until-empty", "--", "cat").finish()
        self.store.add(1, "0", prefix="failing")
        fail = ["sed", "-u", 's/^{/{"error":"no",/']
        self.start("--until-empty", "--attempts=2", "--", *fail).finish()
        self.store.sql("DELETE FROM task_failed")
        added = self.store.add(3000, "0", prefix="kept")
        wait_until(lambda: copy.count("task WHERE id LIKE 'kept%'") == len(added), "it goes on")
        self.assertLess(copy.count("scheduler_change"), 6000, "the copy's log is never emptied")

        self.store = copy  # The copy takes over.
        self.assert_each_once(self.drain(), added)

    def test_under_a_long_transaction_the_work_per_task_stays_level(self) -> None:
        """Counts the index entries that scans return, which dead rows would add to."""
        reads = "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes"
        count, waves = 5000, 8
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; CREATE TABLE held ()"
        with self.store.transaction(snapshot):
            process = self.start()
            self.wait_for_shares(1)
            for wave in range(waves):
                self.store.add(count, str(now_ms()), prefix=f"w{wave}-")
                process.wait_for_firings(count * (wave + 1))
            time.sleep(2)  # Idle rounds must not scan the dead rows either.
            process.stop()
        self.assertLess(self.statistic(reads), 8 * count * waves)

    def test_it_reads_data_that_waits_inside_tls(self) -> None:
        """The proxy packs what the server says into records of 16 KB. Five rows of 6 KB fill two,
        and the second does not fit into libpq's 16 KB beside the part of a row that it holds."""
        key = scratch_folder() / "key"
        make = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test".split()
        subprocess.run([*make, "-keyout", key, "-out", key], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(key)

        def relay(plain: socket.socket) -> None:
            plain.recv(8)
            plain.sendall(b"S")
            address = ("127.0.0.1", self.store.server.port)
            with contextlib.suppress(OSError), socket.create_connection(address) as server:
                with context.wrap_socket(plain, server_side=True) as client:
                    while True:
                        ready = select.select([client, server], [], [])[0][0]
                        data = ready.recv(1 << 20)
                        if not data:
                            return
                        while ready is server and len(data) > 4000 and (
                            select.select([server], [], [], 0.02)[0]
                        ):
                            data += server.recv(1 << 20)
                        (client if ready is server else server).sendall(data)

        def accept(listener: socket.socket) -> None:
            with contextlib.suppress(OSError):
                while True:
                    threading.Thread(target=relay, args=listener.accept()[:1], daemon=True).start()

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=accept, args=[listener], daemon=True).start()
            ports = f":{self.store.server.port}/", f":{listener.getsockname()[1]}/"
            process = Process("run", self.store.name.replace(*ports) + "?sslmode=require")
            self.addCleanup(process.close)
            sizes = range(5800, 6500, 100)
            for done, size in enumerate(sizes):
                self.store.add(5, "0", f"{size}-", self.store.repeat("x", size))
                process.wait_for_firings(5 * (done + 1))
            self.assertEqual(len(process.stop()), 5 * len(sizes))
        self.assertEqual(process.errors(), "")
