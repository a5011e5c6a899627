from itertools import count, islice

from snapjax.geometry.threads import THREADS, in_threads, stream_in_threads


def test_results_keep_the_jobs_order():
    assert in_threads(abs, range(0, -200, -1)) == list(range(200))


def test_jobs_are_drawn_only_a_few_ahead():
    jobs = count()
    assert list(islice(stream_in_threads(abs, jobs), 3)) == [0, 1, 2]
    assert next(jobs) <= 4 * THREADS + 3
