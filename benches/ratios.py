"""Prints the results of the last `cargo bench` as two tables: ratios to a baseline, and times."""

import json
from collections import defaultdict
from pathlib import Path


def readable(nanoseconds):
    for unit, size in [("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1)]:
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"


groups = defaultdict(dict)
results = Path(__file__).parent.parent.glob("target/criterion/**/new/benchmark.json")
for path in sorted(results, key=lambda path: path.stat().st_mtime):
    case = json.loads(path.read_text())
    estimates = json.loads(path.with_name("estimates.json").read_text())
    groups[case["group_id"]][case["function_id"]] = estimates["median"]["point_estimate"]

print("| Work | Baseline | emboot | Ratio |\n|---|--:|--:|--:|")
for group, times in groups.items():
    if times.keys() == {"baseline", "emboot"}:
        theirs, ours = times["baseline"], times["emboot"]
        print(f"| {group} | {readable(theirs)} | {readable(ours)} | {theirs / ours:,.1f} |")

print("\n| Work | emboot |\n|---|--:|")
for group, times in groups.items():
    if "baseline" not in times:
        for name, time in times.items():
            print(f"| {group}: {name} | {readable(time)} |")
