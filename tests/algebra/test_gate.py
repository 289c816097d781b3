from concurrent.futures import ThreadPoolExecutor

import pytest

from symlik.algebra.gate import attempt


def forever():
    while True:
        pass


def test_finished_work_gives_its_result():
    assert attempt(lambda: 7) == 7


def test_endless_work_is_undecided_in_any_thread():
    assert attempt(forever, 0.02) is None
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: attempt(forever, 0.02), range(2))) == [None, None]


def test_an_inner_gate_does_not_swallow_the_outer_limit():
    assert attempt(lambda: (attempt(forever, 600), "went on"), 0.02) is None


def test_only_the_named_failures_are_undecided():
    assert attempt(lambda: 1 / 0) is None
    with pytest.raises(ZeroDivisionError):
        attempt(lambda: 1 / 0, failures=())


def test_ctrl_c_passes_through():
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        attempt(interrupted)
