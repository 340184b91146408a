"""What a stack comes down to."""

from typing import NamedTuple

from failure_lens.diagnostics.paths import Frame, Paths
from failure_lens.diagnostics.scan import Finding


class Error(NamedTuple):
    message: str
    frames: list[Frame]  # innermost first
    detail: tuple[str, ...] = ()

    def finding(
        self, at: int | None, paths: Paths, test: str | None = None, fallback: Frame | None = None
    ) -> Finding:
        place = paths.own(self.frames) or fallback
        callers = tuple(
            dict.fromkeys(frame for frame in self.frames if not paths.is_library(frame[0]))
        )
        return Finding(
            at, self.message or "failed", place, test, detail=self.detail, callers=callers
        )
