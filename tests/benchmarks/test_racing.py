import pytest

from benchmarks.cases import Case, python, shell
from benchmarks.measuring import Measure, measure
from benchmarks.racing import cells


@pytest.mark.parametrize(
    ("ours", "theirs", "ratio", "result"),
    [
        (Measure(1, 100), Measure(3), "3", "met"),
        (Measure(2, 100), Measure(3), "1.5", "**missed**"),
        (Measure(1, 900), Measure(3), "3", "**missed**"),
        (Measure(1, 100), Measure(3, stopped=True), "> 3", "met"),
        (Measure(2, 100), Measure(3, stopped=True), "> 1.5", "undecided"),
        (Measure(9, stopped=True), Measure(3), "< 0.333", "**missed**"),
        (Measure(9, stopped=True), Measure(9, stopped=True), "", "undecided"),
        (Measure(1, 100), Measure(failure="no R"), "", "undecided"),
        (Measure(failure="error"), Measure(3), "", "**failed**"),
    ],
)
def test_a_target_is_met_only_when_the_times_show_it(ours, theirs, ratio, result):
    case = Case("", "", python(""), (), target=2, megabytes=500)
    row = cells(case, ours, "peer", theirs)
    assert (row[4], row[6]) == (ratio, result)


def test_a_job_is_timed_stopped_at_its_cap_or_reported_as_failed(tmp_path):
    tables = [tmp_path / "small", tmp_path / "large"]
    done, stopped = measure(shell("sleep 0.3", warm=False), tables, [60, 0.05], 60)
    assert done.seconds >= 0.3 and not done.stopped
    assert stopped.stopped and stopped.seconds == 0.05
    (failed,) = measure(shell("echo broken >&2; exit 1"), tables[:1], [60], 60)
    assert failed.failure == "broken"


def test_a_job_stopped_on_a_small_table_runs_again_where_it_has_more_time(tmp_path):
    tables = [tmp_path / name for name in ("small", "middling", "large")]
    first, second, third = measure(shell("sleep 0.3", warm=False), tables, [0.05, 0.04, 60], 60)
    assert first.stopped and second == first
    assert third.seconds >= 0.3 and not third.stopped
