"""Timing, peak memory, and the rows of the table."""

import time
import tracemalloc

HEADER = (
    "| workload | fsel | beside | its time | speed-up | goal | fsel's peak |\n"
    "| --- | --- | --- | --- | --- | --- | --- |"
)
PUBLISHED_HEADER = (
    "| workload, rows × columns | fsel | its memory | fastest peer | its time | speed-up |\n"
    "| --- | --- | --- | --- | --- | --- |"
)
MIB = 2**20
NOTICEABLE = 0.02  # seconds; nobody waits for a shorter call, so it has no goal of speed


def best_time(function, budget=1.5):
    """The shortest of several runs, and the value. Work that takes seconds runs once or twice."""
    time.sleep(0.2)  # BLAS's threads spin for a while after the previous job
    times = []
    while len(times) < 200 and sum(times) < budget:
        start = time.perf_counter()
        value = function()
        times.append(time.perf_counter() - start)
    return min(times), value


def best_times(*functions):
    """Taking turns keeps a slow spell of the machine from falling on one side only."""
    turns = [[best_time(function, 1)[0] for function in functions] for _ in range(3)]
    return [min(times) for times in zip(*turns, strict=True)]


def in_turns(function, peer):
    """The same beside a peer that times itself, and returns its seconds and its matrix."""
    turns = [(best_time(function, 1)[0], peer())]
    if turns[0][1][0] < 3:
        turns.append((best_time(function, 1)[0], peer()))
    return min(ours for ours, _ in turns), min((t for _, t in turns), key=lambda found: found[0])


def peak_bytes(function):
    """The most memory that the call has allocated at once, as tracemalloc counts it."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


class Report:
    def __init__(self):
        self.missed, self.absent, self.published = [], set(), []
        print(HEADER, flush=True)

    def row(self, workload, seconds, beside="", theirs=None, goal=None, peak=None, limit=None):
        """`goal` is the least speed-up over `beside`, and `limit` the most bytes."""
        cells = [workload, duration(seconds), beside, "", "", "", ""]
        if theirs is not None:
            cells[3:5] = duration(theirs), f"{theirs / seconds:.3g}×"
        if goal is not None and seconds >= NOTICEABLE:
            cells[5] = f"{goal:.3g}×" + self._verdict(workload, theirs / seconds >= goal)
        if peak is not None:
            cells[6] = f"{peak / MIB:,.1f} MiB"
        if limit is not None:
            cells[6] += f" of {limit / MIB:,.0f}" + self._verdict(workload, peak <= limit)
        print(f"| {' | '.join(cells)} |", flush=True)

    def publish(self, workload, seconds, peak, peer="", theirs=None):
        """A row of the manual's table, which has the fastest peer and no goals."""
        ratio = ["", ""] if theirs is None else [duration(theirs), f"{theirs / seconds:.3g}×"]
        memory = "" if peak is None else f"{peak / MIB:,.0f} MiB"
        self.published.append([workload, duration(seconds), memory, peer, *ratio])

    def _verdict(self, workload, met):
        if not met:
            self.missed.append(workload)
        return "" if met else " **missed**"

    def close(self):
        print(f"\nGoals missed: {'; '.join(dict.fromkeys(self.missed)) or 'none'}.")
        print(f"Peers that are not installed: {', '.join(sorted(self.absent)) or 'none'}.")
        if self.published:
            print(f"\n{PUBLISHED_HEADER}")
            print("\n".join(f"| {' | '.join(cells)} |" for cells in self.published))


def shape(table):
    return f"{table.shape[0]:,} × {table.shape[1]:,}"
