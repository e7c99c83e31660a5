"""The benchmark catches a library that cheats, and judges and publishes figures correctly."""

import os
import tempfile
import unittest
from pathlib import Path
from typing import Optional

from bench.driver import headline, publish, repeats, report, runner, setting, targets
from bench.driver.catalog import (BARE, DAYS, EARLIER, FAIRNESS, FULL, HAND_OFF_FLOOR, OURS,
                                  OWN_LOCK, PARENTS, PLAIN_POOL, POLLED, STEPS, Run, Subject, plan)
from bench.driver.results import Cell, Results
from bench.driver.rows import ROWS, Records


def measured(subject: Subject, *keys: str) -> Results:
    results = Results(10_000, 20, 1, [], {})
    runner.perform(Run(subject, tuple(step for step in STEPS if step.key in keys)), results)
    return results


def lateness_with(fault: str) -> Results:
    return measured(Subject(fault, "peer", "faulty", fault), "lateness")


def results_of(figures: dict[str, dict[str, list[float]]]) -> Results:
    cells = {row: {name: Cell(values) for name, values in subjects.items()}
             for row, subjects in figures.items()}
    return Results(FULL.timers, FULL.phase_ms, FULL.repetitions, [], {"CPUs": "2"}, cells)


def repeated(results: Results) -> set[tuple[str, str]]:
    """The subjects and steps of a second repetition."""
    return {(run.subject.name, step.key) for run in plan(results.names, 2) if run.repetition
            for step in repeats.trim(run, results).steps}


def figure(row: str, records: Records) -> Optional[float]:
    reduce = ROWS[row].reduce
    assert reduce
    return reduce(records)


def met(results: Results) -> dict[str, bool]:
    return {f"{verdict.target.title} {verdict.target.case}".strip(): verdict.met
            for verdict in targets.verdicts(results)[0]}


class Checks(unittest.TestCase):
    def test_a_sound_library_gets_its_figure(self) -> None:
        results = lateness_with("nothing")
        self.assertEqual(results.problems, [])
        self.assertIn("lateness/p50", results.figures)

    def test_the_per_thread_wheels_fire_every_timer_and_none_early(self) -> None:
        for wheel in (OWN_LOCK, BARE):
            results = measured(Subject(wheel, "per-thread", wheel), "reset", "fire/2", "lateness")
            self.assertEqual(results.problems, [])
            self.assertLessEqual({"reset", "fire/2", "lateness/p50"}, set(results.figures))

    def test_a_dropped_firing_forfeits_the_figure(self) -> None:
        results = lateness_with("drops")
        self.assertEqual(results.problems, ["drops, lateness: 399 timers fired instead of 400"])
        self.assertNotIn("lateness/p50", results.figures)

    def test_a_repeated_firing_forfeits_the_figure(self) -> None:
        results = lateness_with("repeats")
        self.assertRegex("".join(results.problems), "ended with status 1")
        self.assertNotIn("lateness/p50", results.figures)

    def test_an_early_firing_is_reported(self) -> None:
        self.assertRegex("".join(lateness_with("hurries").problems), r"\d+ timers fired early")


class OrdinaryDay(unittest.TestCase):
    def test_both_pools_fire_every_timer_and_none_early(self) -> None:
        for pool in (OURS, PLAIN_POOL):
            results = measured(Subject(pool, "peer", pool), *DAYS)
            self.assertEqual(results.problems, [])
            self.assertLessEqual({f"{day}/cpu" for day in DAYS}, set(results.figures))

    def test_cpu_time_is_that_of_every_thread_but_the_pacing_one(self) -> None:
        # Each firing uses 500 µs, and each arming 2,000.
        results = measured(Subject("spins", "peer", "faulty", "spins"), "day-1k")
        self.assertTrue(500 <= results.figures["day-1k/cpu"]["spins"].median < 2000)

    @unittest.skipUnless(os.access("/sys/kernel/tracing/events", os.R_OK), "needs tracefs")
    def test_system_calls_are_those_of_every_thread_but_the_pacing_one(self) -> None:
        # Each firing makes 20, and each arming 80.
        results = measured(Subject("calls", "peer", "faulty", "calls"), "day-1k")
        self.assertTrue(20 <= results.figures["day-1k/calls"]["calls"].median < 30)


class Features(unittest.TestCase):
    def test_each_step_passes_its_checks_and_gives_all_its_figures(self) -> None:
        for key in (*FAIRNESS, *PARENTS, "one-timer"):
            results = measured(Subject(OURS, "ours", OURS), key)
            self.assertEqual(results.problems, [])
            self.assertLessEqual({row.key for row in ROWS.values() if row.step == key},
                                 set(results.figures))


class Picking(unittest.TestCase):
    def test_one_step_runs_on_tickpool_and_the_named_subjects(self) -> None:
        runs = plan(["fire/1", EARLIER], 1)
        self.assertEqual([(run.program, [step.key for step in run.steps]) for run in runs],
                         [(OURS, ["fire/1"]), (EARLIER, ["fire/1"])])

    def test_a_clone_without_the_earlier_commit_does_without_it(self) -> None:
        self.assertEqual(setting.find_commit("no-such-commit"), "")
        self.assertEqual([run for run in plan([], 1, False) if EARLIER in run.program], [])
        results = results_of({"reset": {OURS: [1]}})
        results.names, results.earlier = ["reset", OURS, EARLIER], ""
        self.assertNotIn(report.FAILED, report.render(results))

    def test_only_the_default_commit_settles_a_target(self) -> None:
        results = results_of({})
        self.assertTrue(report.is_full(results))
        results.earlier = "1234567"
        self.assertFalse(report.is_full(results))


class Repeats(unittest.TestCase):
    def test_only_a_peer_is_excused_and_only_after_two_capped_storms(self) -> None:
        steps = tuple(step for step in STEPS if step.key == "storm-instant")
        peer, ours = Subject("slow", "peer", ""), Subject("slow", "ours", "")
        for subject, capped, runs in ((peer, 1, 1), (peer, 2, 0), (ours, 2, 1)):
            results = results_of({"storm-instant": {"slow": [1000, 1000]}})
            results.figures["storm-instant"]["slow"].capped = capped
            self.assertEqual(len(repeats.trim(Run(subject, steps), results).steps), runs)

    def test_a_peer_is_repeated_only_where_it_may_be_the_best(self) -> None:
        results = results_of({"fire/2": {"netty": [10], "go": [5], "libev": [1], "asio": [1]},
                              "fire/8": {"netty": [10], "go": [1], "libev": [1], "asio": [4]}})
        self.assertEqual({name for name, step in repeated(results) if step == "fire/8"},
                         {OURS, EARLIER, "netty", "go"})

    def test_what_a_target_names_is_repeated(self) -> None:
        again = repeated(results_of({}))
        self.assertLessEqual({(EARLIER, "storm-spread"), ("tickpool-cxx", "churn/2")}, again)
        self.assertNotIn((BARE, "storm-spread"), again)

    def test_whatever_is_named_is_repeated(self) -> None:
        results = results_of({"fire/2": {"netty": [10], "asio": [1]}})
        results.names = ["fire"]
        self.assertIn(("asio", "fire/2"), repeated(results))

    def test_the_first_repetition_leaves_nothing_out(self) -> None:
        runs = plan([], 1)
        self.assertEqual([repeats.trim(run, results_of({})) for run in runs], runs)


class Figures(unittest.TestCase):
    def test_a_histogram_is_as_wrong_as_its_worst_cumulative_share(self) -> None:
        records = {"buckets": [40, 9, 30, 1, 30, 0], "fired": [100]}
        self.assertAlmostEqual(figure("histogram/error", records) or 0, 50)
        self.assertEqual(figure("histogram/uncounted", records), 90)

    def test_a_step_that_never_polled_has_no_longest_poll(self) -> None:
        self.assertIsNone(figure("lanes/poll", {"idle": [1]}))


class Verdicts(unittest.TestCase):
    def test_a_rate_is_compared_by_median_with_the_fastest_shared_service(self) -> None:
        others: dict[str, list[float]] = {"go": [20], "libev": [2], "floor": [80], BARE: [70]}
        for ours, expected in (([1.0, 24, 25], True), ([21.0, 22, 99], False)):
            results = results_of({"churn/8": {OURS: ours, **others}})
            self.assertEqual(met(results), {"churn, to the peers T=8": expected})

    def test_a_time_is_compared_with_the_shortest(self) -> None:
        for ours, expected in ((11, True), (12, False)):
            results = results_of({"lateness/p50": {"tickpool-direct": [ours], "libev": [10],
                                                   "asio": [20]}})
            self.assertEqual(met(results), {"lateness p50, direct": expected})

    def test_a_margin_is_added_to_the_floor(self) -> None:
        for ours, expected in ((1100, True), (1101, False)):
            results = results_of({"busy-churn/p99": {OURS: [ours], HAND_OFF_FLOOR: [100]}})
            self.assertEqual(met(results), {"p99 while busy, µs churn": expected})

    def test_a_pause_is_compared_with_the_idle_thread_of_its_own_process(self) -> None:
        for poll, expected in ((14, True), (15, False)):
            results = results_of({"spike/poll": {POLLED: [poll]},
                                  "spike/idle": {POLLED: [4], OURS: [90]}})
            self.assertEqual(met(results), {"spike: pause, ms poll": expected})

    def test_an_unfinished_storm_meets_nothing(self) -> None:
        results = results_of({"storm-instant": {OURS: [1000], EARLIER: [4000]}})
        results.figures["storm-instant"][OURS].capped = 1
        self.assertEqual(met(results), {"storm, one instant": False})

    def test_what_is_at_its_floor_may_lose_a_tenth(self) -> None:
        for ours, expected in ((219, True), (221, False)):
            self.assertEqual(met(results_of({"reset": {OURS: [ours], EARLIER: [200]}})),
                             {"reset": expected})

    def test_a_line_of_several_targets_names_those_that_are_missed(self) -> None:
        results = results_of({f"post/{n}": {OURS: [n], EARLIER: [2]} for n in (1, 2, 8)})
        self.assertRegex(report.render(results),
                         r"0.500×, 1.000×, 4.000× \| ≥ 1× a242353 \| MISSED: T=1 \|")

    def test_targets_that_share_a_line_share_their_limit(self) -> None:
        for section in targets.SECTIONS.values():
            limits = {(t.title, t.limit, t.how, t.other_label) for t in section}
            self.assertEqual(len(limits), len({target.title for target in section}))

    def test_one_early_firing_misses_whatever_the_median(self) -> None:
        self.assertEqual(met(results_of({"early": {OURS: [0, 0, 1]}})), {"early firings": False})

    def test_a_full_run_measures_what_every_target_needs(self) -> None:
        planned = {(run.subject.name, step.key) for run in plan([], 1) for step in run.steps}
        for target in targets.TARGETS:
            self.assertIn((target.subject, ROWS[target.row].step), planned)
            if target.other != targets.BEST:
                self.assertIn((target.other, ROWS[target.other_row or target.row].step), planned)


class Publishing(unittest.TestCase):
    def test_saved_figures_replace_the_old_ones_and_nothing_else(self) -> None:
        results = results_of({f"churn/{n}": {OURS: [n * 11], "go": [n]} for n in (1, 2, 8)})
        with tempfile.TemporaryDirectory() as folder:
            page, readme, saved = (Path(folder, name) for name in ("page", "readme", "figures"))
            for path in (page, readme):
                path.write_text(f"before\n{publish.BEGIN}stale\n{publish.END}after\n", "utf-8")
            results.save(saved)
            publish.publish(Results.load(saved), page, readme)
            self.assertEqual(page.read_text(encoding="utf-8"),
                             f"before\n{publish.BEGIN}\n{report.render(results)}\n### Plots\n\n"
                             f"![throughput](throughput.svg)\n\n{publish.END}after\n")
            self.assertEqual(readme.read_text(encoding="utf-8"),
                             f"before\n{publish.BEGIN}\n{headline.render(results)}\n"
                             f"{publish.END}after\n")
            self.assertIn("| Cancel and arm, 8 threads | 88 M/s | 8 M/s, go |",
                          headline.render(results))
            self.assertTrue(Path(folder, "throughput.svg").is_file())

    def test_the_pages_have_the_comments_that_mark_their_figures(self) -> None:
        for page in (publish.PAGE, publish.README):
            self.assertRegex(page.read_text(encoding="utf-8"),
                             f"(?s){publish.BEGIN}.*{publish.END}")
