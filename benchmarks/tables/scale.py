"""Tables of large, busy and breaking Label Studios."""

from __future__ import annotations

from benchmarks.tables.cells import Rows, saved


def reaction() -> Rows:
    return [("From a Submit to a new head", "Median", "95th percentile", "A round of c797860")] + [
        (f"{r['tasks']:,} tasks, {r['labels']:,} labels", *(f"{r[key]:.1f} s" for key in ("median", "p95", "released")))
        for r in [*saved("reaction-2k"), *saved("reaction-100k")]
    ]


def corrections() -> Rows:
    sides = [saved("corrections")[side] for side in ("winnow", "released")]
    return [
        ("300 CoNLL-2003 labels", "Winnow", "c797860"),
        ("Names in those tasks", *(r["names"] for r in sides)),
        ("Corrections", *(r["corrections"] for r in sides)),
        ("Of these, in blind tasks", *(r["in_blind"] for r in sides)),
        ("Names marked before that came pre-filled", *(f"{r['known_filled']} of {r['known']}" for r in sides)),
    ]


def crowd() -> Rows:
    found = saved("reaction-crowd")
    return [("A Submit among five annotators", "No backend", "Winnow", "c797860")] + [
        (title, *(f"{1000 * found[side][n]:.0f} ms" for side in ("bare", "winnow", "released")))
        for n, title in enumerate(("Median", "99th percentile"))
    ]


def scale() -> Rows:
    sizes = saved("scale-10k"), saved("scale-100k")
    return [
        ("", *(f"{size['tasks']:,} tasks" for size in sizes)),
        (
            "From connecting to the first queue",
            *(f"{size['first_queue_seconds']:.0f} s" for size in sizes),
        ),
        ("Until every task is read", *(f"{size['all_read_seconds']:.0f} s" for size in sizes)),
        (
            "Warm rounds",
            *(", ".join(f"{seconds:.1f} s" for seconds in size["round_seconds"]) for size in sizes),
        ),
        ("Texts scored in one", *(f"{size['scored'][-1]:,}" for size in sizes)),
        ("Peak memory", *(f"{size['peak_memory_gb']:.1f} GB" for size in sizes)),
        ("The project's folder by then", *(f"{size['disk_gb']:.2f} GB" for size in sizes)),
    ]


def ten_projects() -> Rows:
    r = saved("scale-projects")
    return [
        ("Ten projects on two workers", "Measured"),
        ("Longest wait from Start Training to the new order", f"{r['longest_wait_seconds']:.0f} s"),
        ("Suggestions with another project's task or label", r["strays"]),
    ]


def hosts() -> Rows:
    rows: Rows = [("Label Studio", "Submits saved", "Served in Winnow's order", "With a suggestion", "Doctor")]
    for name, database in (("postgresql", "PostgreSQL 15"), ("earlier", "SQLite")):
        r = saved(f"scale-{name}")
        rows.append(
            (
                f"{r['release']} on {database}",
                r["submits"],
                r["in_order"],
                r["suggested"],
                "passes" if r["doctor_passes"] else "fails",
            )
        )
    return rows


def soak() -> Rows:
    r = saved("soak")
    return [
        (
            f"{r['submits']:,} Submits in {r['minutes']:.0f} minutes, with {r['kills']} kills and {r['rounds']} rounds",
            "Measured",
        ),
        ("Annotated tasks that Winnow had not seen five minutes later", r["unseen_by_winnow"]),
        ("Other people's predictions lost", r["others_predictions_lost"]),
        ("Suggested tasks opened from the table, and submitted ten rounds later", r["held"]),
        ("Submits rejected, as for a deleted prediction", r["rejected"]),
        ("Submits that Label Studio answered with 500, and saved at a later click", r["server_errors"]),
        ("Tasks served outside the queue", r["outside_queue"]),
        ("Most rows of Winnow's at once", r["most_rows"]),
        ("Largest size of the project's folder", f"{r['disk_mb']:.0f} MB"),
        ("Peak memory of a process", f"{r['peak_memory_gb']:.1f} GB"),
    ]
