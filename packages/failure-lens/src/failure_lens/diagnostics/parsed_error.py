"""What an exception and its stack come down to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from failure_lens.diagnostics.models import FailedTest
from failure_lens.diagnostics.paths import Frame, Paths
from failure_lens.diagnostics.results import Failure


@dataclass(frozen=True)
class ParsedError:
    """An error's message and stack, whichever language printed them."""

    message: str
    frames: Sequence[Frame] = ()  # innermost first
    detail: Sequence[str] = ()
    is_load_error: bool = False

    def with_message(self, message: str) -> "ParsedError":
        """Return the same error with another message."""
        return replace(self, message=message)

    def while_loading(self) -> "ParsedError":
        """Return the same error, marked as one that kept code from loading."""
        return replace(self, is_load_error=True)

    def to_failure(
        self,
        index: int | None,
        paths: Paths,
        test: FailedTest | None = None,
        fallback: Frame | None = None,
    ) -> Failure:
        """Place the error in the project's code, or else at `fallback` or in its test's file."""
        place = paths.nearest(self.frames) or fallback
        if not place and test and test.file:
            place = Frame(test.file)
        callers = [frame for frame in self.frames if not paths.is_library(frame.file)]
        return Failure(
            index,
            self.message,
            place,
            test,
            detail=self.detail,
            callers=tuple(dict.fromkeys(callers)),
            is_load_error=self.is_load_error,
        )
