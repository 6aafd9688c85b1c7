"""The bounded cache in memory."""

import threading

import pytest

from fastmath._core.cache import Cache, cached


@pytest.mark.parametrize("count", [1, 2, 7])
def test_it_keeps_the_latest_and_at_most_as_many_again(count):
    cache = Cache(count)
    for key in range(100):
        assert cache.put(key, -key) == -key
        assert min(key + 1, count) <= len(cache) <= 2 * count
    assert [cache.get(key) for key in range(100 - count, 100)] == [-key for key in range(100 - count, 100)]
    assert cache.get(99 - 2 * count) is None


def test_what_is_in_use_outlives_any_number_of_others():
    cache = Cache(4)
    cache.put("busy", 1)
    for key in range(100):
        cache.put(key, 0)
        assert cache.get("busy") == 1


def test_a_value_may_use_the_cache_while_it_is_freed():
    cache, freed = Cache(1), []

    class Value:
        def __del__(self):
            freed.append(cache.put("late", 1))

    cache.put("first", Value())
    for key in range(3):
        cache.put(key, key)
    assert freed == [1]
    assert cache.get(2) == 2


def test_a_function_runs_once_for_each_key_until_the_cache_is_cleared():
    cache, calls = Cache(8), []
    function = cached(cache)(lambda *key: calls.append(key) or sum(key))
    assert [function(1, 2), function(1, 2), function(2, 1), function(0), function(0)] == [3, 3, 3, 0, 0]
    cache.clear()
    assert function(1, 2) == 3
    assert calls == [(1, 2), (2, 1), (0,), (1, 2)]


def test_threads_get_their_own_keys_values():
    square, found = cached(Cache(5))(lambda n: n * n), []
    threads = [threading.Thread(target=lambda: found.append([square(n % 23) for n in range(20_000)])) for _ in range(4)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert found == [[(n % 23) ** 2 for n in range(20_000)]] * 4
