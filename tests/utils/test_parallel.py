"""Our threads, and the limit on BLAS's."""

import gc
import multiprocessing
import subprocess
import sys
from functools import partial

import joblib
import pytest
from numba import TypingError

from sknbdiag._utils._parallel import n_threads, side_by_side
from sknbdiag._utils._softmax import softmax


def run_python(code):
    return subprocess.check_output(
        [sys.executable, "-W", "error", "-c", code], text=True
    )


def test_the_blas_limit_lasts_until_the_last_thread_leaves_and_no_longer():
    """In a new process, whose BLAS no thread has touched yet."""
    code = """
import os
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "2"
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from sknbdiag._utils._parallel import one_blas_thread
def threads():
    return max(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
before = threads()
(first, a), (second, b) = [(ThreadPoolExecutor(1), one_blas_thread()) for _ in "ab"]
first.submit(a.__enter__).result()
second.submit(b.__enter__).result()
first.submit(a.__exit__, None, None, None).result()
during = second.submit(threads).result()
second.submit(b.__exit__, None, None, None).result()
print(during, threads() - before)
"""
    assert run_python(code).split() == ["1", "0"]


def test_cross_validation_on_threads_leaves_blas_as_it_was():
    code = """
import os
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "2"
from joblib import parallel_config
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info
from sknbdiag import WeightedGNB
before = threadpool_info()
with parallel_config(backend="threading"):
    cross_val_score(WeightedGNB(), *load_breast_cancer(return_X_y=True), n_jobs=2)
print(threadpool_info() == before)
"""
    assert run_python(code).split() == ["True"]


def test_a_daemon_process_still_gets_its_threads(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert n_threads(2) == 2


@pytest.mark.parametrize("n_jobs", [None, 1, 3, -1, -2, -99])
@pytest.mark.parametrize("configured", [None, 2, -1])
def test_n_jobs_follows_joblib(n_jobs, configured):
    with joblib.parallel_config(backend="threading", n_jobs=configured):
        assert n_threads(n_jobs) == joblib.effective_n_jobs(n_jobs)


def test_tasks_side_by_side_start_no_threads_of_their_own():
    tasks = [partial(n_threads, 4)] * 3
    assert side_by_side(tasks, 2) == [1, 1, 1]
    assert side_by_side(tasks, 1) == [4, 4, 4]


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_a_kernel_that_cannot_compile_leaves_the_garbage_collector_as_it_was(switch):
    switch()
    try:
        with pytest.raises(TypingError):
            softmax("no scores")
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
