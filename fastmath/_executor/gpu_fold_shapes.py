"""How a fold's work is shared among a GPU's threads. `_kernels/folds/cuda/teams.hpp` has the terms used here."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._backends.cuda.folds import THREADS_IN_BLOCK, Step

_WARP = 32
#: The blocks make whole waves, whether a multiprocessor has the registers for 2, 3 or 4 at once.
_BLOCKS_FOR_A_MULTIPROCESSOR, _ENOUGH_THREADS_FOR_A_MULTIPROCESSOR = 12, 1024
#: A thread takes this many terms if it can, which repays merging its state. It takes fewer to keep the GPU busy.
_USUAL_TERMS, _FEWEST_TERMS, _MOST_TERMS_IN_A_SMALL_TEAM = 32, 4, 256
#: As scans.hpp has it.
_DEEPEST_TILE = 16

#: Four blocks of an exact kernel fit on a multiprocessor.
_BYTES_OF_EXACT_STATES, _MOST_EXACT_THREADS, _EXACT_BLOCKS_FOR_A_MULTIPROCESSOR = 44 << 10, 128, 4
_MOST_EXACT_TERMS_ALONE, _FEWEST_EXACT_TERMS = 512, 64


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least that is not below it."""
    return 1 << max(n - 1, 0).bit_length()


def _power_of_two_below(n: int) -> int:
    return 1 << max(n, 1).bit_length() - 1


class Teams(NamedTuple):
    size: int
    are_interleaved: bool = False

    @property
    def in_block(self) -> int:
        return THREADS_IN_BLOCK // self.size

    def packed(self) -> bytes:
        """As a TeamShape."""
        spacing = self.in_block if self.are_interleaved else 1
        return struct.pack("ii", self.size.bit_length() - 1, spacing.bit_length() - 1)


class Grid(NamedTuple):
    """Of one launch."""

    blocks: int
    threads: int = THREADS_IN_BLOCK
    shared_bytes: int = 0


class Work(NamedTuple):
    results: int
    #: How many each result has.
    terms: int
    #: Whether terms are adjacent in memory, and not results.
    has_rows: bool
    width: int
    scans: bool
    state_size: int
    #: 0 if the fold is never unsure.
    exact_state_size: int


def _teams_of_columns(work: Work, enough_threads: int, depth: int) -> Teams:
    size = THREADS_IN_BLOCK // min(power_of_two_above(work.results), _WARP)
    while size > 1 and (work.results * size >= 2 * enough_threads or work.terms <= size // 2 * depth):
        size //= 2
    return Teams(size, True)


def _teams_of_rows(work: Work, enough_threads: int) -> Teams:
    fills_a_sector = min(8 // work.width, work.terms // _FEWEST_TERMS)
    size = _power_of_two_below(max(min(work.terms // _USUAL_TERMS, _WARP), fills_a_sector))
    while size < THREADS_IN_BLOCK:
        least = max(_FEWEST_TERMS, work.width) if work.results * size < enough_threads else _MOST_TERMS_IN_A_SMALL_TEAM
        if work.terms < 2 * size * least:
            break
        size *= 2
    return Teams(size)


class Job:
    """The `launches` of a call, and the scratch memory that they need."""

    def __init__(self, work: Work, multiprocessors: int) -> None:
        self._work, self._multiprocessors = work, multiprocessors
        blocks = _BLOCKS_FOR_A_MULTIPROCESSOR * multiprocessors
        self._teams, self._depth = self._chosen_teams(_ENOUGH_THREADS_FOR_A_MULTIPROCESSOR * multiprocessors)
        groups, size = ceil_div(work.results, self._teams.in_block), self._teams.size
        parts = max(1, min(blocks // groups, work.terms // (size * (2 * self._depth if work.scans else _USUAL_TERMS))))
        if work.scans and groups * THREADS_IN_BLOCK >= _ENOUGH_THREADS_FOR_A_MULTIPROCESSOR * multiprocessors:
            parts = 1  # which reads the terms only once
        tile = size * max(self._depth, work.width)
        self._part_length = ceil_div(work.terms, parts * tile) * tile
        self._parts = parts = ceil_div(work.terms, self._part_length)

        self._merging = Teams(min(power_of_two_above(parts), THREADS_IN_BLOCK)) if parts > 1 else self._teams
        self.launches: list[tuple[Step, Grid]] = []
        if parts > 1 or not work.scans:
            self.launches.append(("fold_parts", Grid(groups * parts)))
        if parts > 1:
            grid = Grid(ceil_div(work.results, self._merging.in_block))
            self.launches.append(("scan_states" if work.scans else "merge_parts", grid))
        if work.scans:
            has_short_rows = work.has_rows and size < _WARP
            self.launches.append(("scan_short_rows" if has_short_rows else "scan_parts", Grid(groups * parts)))
        flags = self.launches[-1][1].blocks if work.exact_state_size else 0
        self._exact_parts = self._exact_batch = 1
        if work.exact_state_size:
            self._add_exact_launches()

        shared = work.results if self._exact_parts > 1 else 0
        states = work.results * parts * work.state_size if parts > 1 else 0
        self._offsets, self.scratch_bytes = [], 0
        for length in (
            states,
            states if work.scans else 0,
            flags,
            4 * shared,
            shared * self._exact_parts * work.exact_state_size,
        ):
            self._offsets.append(self.scratch_bytes)
            self.scratch_bytes += ceil_div(length, 16) * 16

    def _chosen_teams(self, enough_threads: int) -> tuple[Teams, int]:
        """And how many consecutive terms a thread takes, if it scans."""
        work = self._work
        if not work.scans:
            if work.has_rows:
                return _teams_of_rows(work, enough_threads), 1
            return _teams_of_columns(work, enough_threads, _FEWEST_TERMS), 1
        depth = min(_DEEPEST_TILE, power_of_two_above(work.terms))
        while depth > _FEWEST_TERMS and work.results * ceil_div(work.terms, depth) < enough_threads:
            depth //= 2
        if work.has_rows:
            return Teams(min(power_of_two_above(ceil_div(work.terms, depth)), THREADS_IN_BLOCK)), depth
        return _teams_of_columns(work, enough_threads, depth), depth

    def _add_exact_launches(self) -> None:
        work, most_blocks = self._work, _EXACT_BLOCKS_FOR_A_MULTIPROCESSOR * self._multiprocessors
        bytes_of_thread = (work.exact_state_size | 8) * (2 if work.scans else 1)
        threads = min(_BYTES_OF_EXACT_STATES // bytes_of_thread, _MOST_EXACT_THREADS)
        threads -= threads % _WARP if threads > _WARP else 0
        if self._parts == 1 and work.terms <= _MOST_EXACT_TERMS_ALONE:
            self._exact_batch = self._teams.in_block
        elif work.scans:
            self._exact_parts = self._parts
        else:
            self._exact_parts = max(1, min(most_blocks // work.results, work.terms // (threads * _FEWEST_EXACT_TERMS)))
        tasks = ceil_div(work.results, self._exact_batch) * self._exact_parts
        grid = Grid(min(tasks, most_blocks), threads, threads * bytes_of_thread)
        if work.scans and self._parts > 1:
            self.launches.append(("sum_parts_exactly", grid))
        self.launches.append(("scan_exactly" if work.scans else "reduce_exactly", grid))

    def packed(self, options: Mapping[str, Any]) -> bytes:
        """As the struct Job. `options` are those of a FoldOptions."""
        *values, _ = options.values()
        work, exact = self._work, (self._exact_parts, self._exact_batch)
        first = struct.pack("dd???4q", *values, work.terms, work.results, self._parts, self._part_length)
        last = struct.pack("7q", self._depth.bit_length() - 1, *exact, *self._offsets[1:])
        return first + self._teams.packed() + self._merging.packed() + last
