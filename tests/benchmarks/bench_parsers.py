"""Growth of each parser's time on its worst input. Linear growth gives 4, and quadratic 16."""

from functools import partial

from tests.benchmarks.measure import ratio, seconds
from tests.hostile import PARSERS

NOTICEABLE = 0.005  # seconds; a shorter time is mostly noise


def figures(folder, scale):
    for name, (parse, fragments) in PARSERS.items():
        times = []
        for fragment in fragments:
            inputs = (fragment * (size * scale // len(fragment)) for size in (120_000, 30_000))
            large, small = seconds(
                *(partial(parse, text) for text in inputs), repeats=3, warm=False
            )
            times.append((large, max(small, NOTICEABLE), fragment))
        large, small, fragment = max(times, key=lambda timed: timed[0] / timed[1])
        yield ratio(f"{name}: 4 times as much {fragment[:20]!a}", large, small, 10)
