"""The scoreboard's tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import geometric_mean

from asv_bench.benchmarks.workloads import EVERYTHING, GRID, TRANSCENDENTAL, size_name

from .results import Result, table_head, table_row

_WORST_SHOWN = 10


def _mean(ratios: Sequence[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    return f"{geometric_mean(known):.2f}" if known else ""


def _by_size(results: Mapping[str, Result]) -> list[str]:
    places: dict[tuple[bool, int], list[tuple[str, Result]]] = {}
    for point, work in GRID.items():
        if (result := results.get(work.label)) and result.ratio:
            places.setdefault((point.all_cores, point.size), []).append((point.function, result))
    lines = [
        "| Elements | Threads | Rows | Lost | Transcendental | to any peer | to NumPy | The rest | to NumPy |",
        "|" + " --- |" * 9,
    ]
    for (all_cores, size), rows in sorted(places.items()):
        hard = [result for function, result in rows if function in TRANSCENDENTAL]
        rest = [result for function, result in rows if function not in TRANSCENDENTAL]
        cells = [size_name(size), "all" if all_cores else "1", str(len(rows))]
        cells += [str(sum(result.is_lost for _, result in rows))]
        cells += [_mean([each.ratio for each in hard]), _mean([each.ratio_to_any for each in hard])]
        cells += [_mean([each.ratio_to("numpy") for each in hard])]
        cells += [_mean([each.ratio for each in rest]), _mean([each.ratio_to("numpy") for each in rest])]
        lines.append(f"| {' | '.join(cells)} |")
    return lines


def report(results: Mapping[str, Result], machine: str) -> tuple[str, str]:
    """A summary, and the table of every row."""
    ordered = [results[label] for label in EVERYTHING if label in results]
    libraries = list(dict.fromkeys(name for result in ordered for name in (*result.seconds, *result.failures)))
    rated = sorted((result for result in ordered if result.ratio), key=lambda result: result.ratio or 0)
    summary = [
        "# Scoreboard",
        "",
        f"{machine}. {len(ordered)} rows, of which fastmath lost {sum(result.is_lost for result in rated)}.",
        "A ratio is the time of the fastest peer that counts, over fastmath's. These are geometric means.",
        "",
        *_by_size(results),
        "",
        "## The worst rows, in nanoseconds an element",
        "",
        table_head(libraries),
        *(table_row(result, libraries) for result in rated[:_WORST_SHOWN]),
    ]
    table = ["## Every row", "", table_head(libraries), *(table_row(result, libraries) for result in ordered), ""]
    table += [f"- {each.label}: {name} failed with `{why}`" for each in ordered for name, why in each.failures.items()]
    return "\n".join(summary) + "\n", "\n".join(table) + "\n"
