"""An upgrade under a running instance of the scheduler of schema 1, which is built from git."""

import functools
import subprocess
import unittest

from .harness import CHECKOUT, Process, SchedulerTest, ids
from .stores import PostgresStore, Store, now_ms, scratch_folder

SCHEMA_1_COMMIT = "cb206ba"
BUILD = (
    "cc -std=c11 -D_GNU_SOURCE -iquote . -I include -o scheduler examples/scheduler/*.c timer/*.c"
    " executor/*.c platform/linux/*.c platform/memory_system.c -lpq -lsqlite3 -pthread"
)


@functools.cache
def old_scheduler() -> str:
    archive = subprocess.run(["git", "archive", SCHEMA_1_COMMIT], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        raise unittest.SkipTest(f"the checkout's history lacks {SCHEMA_1_COMMIT}")
    folder = scratch_folder()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    subprocess.run(BUILD, shell=True, cwd=folder, check=True)
    return str(folder / "scheduler")


class OnSqlite(SchedulerTest):
    def setUp(self) -> None:
        self.store = self.new_store()
        Process("init", self.store.name, program=old_scheduler()).finish()

    def start_old(self) -> Process:
        process = Process("run", self.store.name, "--lease", "3600", program=old_scheduler())
        self.addCleanup(process.close)
        return process

    def test_an_old_instance_stops_with_the_cause_and_no_task_is_lost(self) -> None:
        old = self.start_old()
        added = self.store.add(2000, f"{now_ms()} + i")
        added |= self.store.add(10, str(2**62), prefix="kept")
        old.wait_for_firings(1)
        new = self.start("--until-empty")
        before = old.finish(1)
        self.assertIn("schema version 2 is newer than this program's", old.errors())
        self.store.sql("UPDATE task SET due_ms = 0 WHERE id LIKE 'kept%'")
        self.assertEqual(set(ids(before + new.finish())), added)

    def test_the_old_program_leaves_a_migrated_store_alone(self) -> None:
        added = self.store.add(3, "0")
        Process("init", self.store.name).finish()
        old = self.start_old()
        self.assertEqual(old.finish(1), [])
        self.assertIn("schema version 2 is newer than this program's", old.errors())
        self.assert_each_once(self.drain(), added)

    def test_lines_are_the_old_programs_but_for_the_time_of_firing(self) -> None:
        text = "".join(map(chr, range(1, 256))).replace("'", "''") + "\u2028日本😀"
        outputs = []
        for is_old in True, False:
            self.store.sql(f"INSERT INTO task VALUES ('{text}', -2, '{text}'), ('', -1, NULL)")
            process = self.start_old() if is_old else self.start()
            self.wait_for_rows(0)
            firings = process.stop()
            output = process.output.read_bytes()
            for firing in firings:
                output = output.replace(str(firing.fired_ms).encode(), b"0")
            self.assertEqual(len(firings), 2)
            outputs.append(output)
        self.assertEqual(outputs[0], outputs[1])


class OnPostgres(OnSqlite):
    def new_store(self) -> Store:
        return PostgresStore()
