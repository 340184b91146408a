"""Where words were found in the documents. Finding them earns no coverage."""

from dataclasses import dataclass

from receipt_core.budget import Json


@dataclass(frozen=True)
class Match:
    """A place in a document, from one line or page to another, with the text there."""

    path: str
    start: int
    end: int
    text: str

    def to_dict(self) -> Json:
        """Return the match as JSON."""
        return {"path": self.path, "start": self.start, "end": self.end, "text": self.text}


@dataclass(frozen=True)
class Matches:
    """The result of a search."""

    matches: tuple[Match, ...]
    more: bool  # the search stopped at its limit
    not_searched: tuple[str, ...]  # files that are unreadable or changed, in whole or in part

    def to_dict(self) -> Json:
        """Return the result as JSON."""
        return {
            "matches": [match.to_dict() for match in self.matches],
            "more": self.more,
            "not_searched": list(self.not_searched),
        }


@dataclass(frozen=True)
class Quote:
    """One quotation, and where the documents have it."""

    text: str
    found: bool
    path: str | None = None
    start: int | None = None  # the line or page on which it begins
    end: int | None = None
    omitted: tuple[str, ...] = ()  # the words that each ellipsis stands for
    nearest: Match | None = None  # for one that was not found

    def to_dict(self) -> Json:
        """Return the quotation as JSON. `omitted` and `nearest` are there only if they apply."""
        data: Json = {
            "text": self.text,
            "found": self.found,
            "path": self.path,
            "start": self.start,
            "end": self.end,
        }
        if self.omitted:
            data["omitted"] = list(self.omitted)
        if self.nearest:
            data["nearest"] = self.nearest.to_dict()
        return data


@dataclass(frozen=True)
class Quotes:
    """The quotations of a draft, in its order."""

    quotes: tuple[Quote, ...]
    not_searched: tuple[str, ...]  # files that could still hold one that was not found

    @property
    def all_found(self) -> bool:
        """Whether the documents have every quotation."""
        return all(quote.found for quote in self.quotes)

    def to_dict(self) -> Json:
        """Return the result as JSON."""
        return {
            "all_found": self.all_found,
            "quotes": [quote.to_dict() for quote in self.quotes],
            "not_searched": list(self.not_searched),
        }
