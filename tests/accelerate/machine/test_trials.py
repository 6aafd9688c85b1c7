"""Machine code is kept where it is faster than Python, and only there. The clock is made up."""

import pytest

from fastmath._accelerate.machine.trials import Trial


def time_taken(in_code, in_python, turns_of_an_entry, gap=0.0, burst=1 << 40):
    """That of 10,000 entries' turns, as a multiple of the faster way's. A gap follows each burst of turns."""
    trial, time, done, total = Trial(32), 0.0, 0, 10_000 * turns_of_an_entry
    while done < total:
        rest = min(trial.before_entry(time), total - done)
        count = rest or turns_of_an_entry
        gaps = (done + count) // burst - done // burst
        time, done = time + count * (in_python if rest else in_code), done + count
        if not rest:
            trial.after_entry(count, time)
        time += gaps * gap
    return (time - done // burst * gap) / (done * min(in_code, in_python))


@pytest.mark.parametrize("turns_of_an_entry", [30, 1000])
@pytest.mark.parametrize("in_python", [1e-7, 1e-5, 1e-2])
@pytest.mark.parametrize("ratio", [0.01, 0.5, 0.9, 1.2, 6])
def test_the_faster_way_takes_nearly_all_the_time(ratio, in_python, turns_of_an_entry):
    assert time_taken(ratio * in_python, in_python, turns_of_an_entry) < 1.1


@pytest.mark.parametrize("burst", [30, 300, 3000, 30_000])
def test_other_work_between_the_turns_is_not_held_against_machine_code(burst):
    assert time_taken(1e-8, 1e-7, 30, gap=0.1, burst=burst) < 1.1
