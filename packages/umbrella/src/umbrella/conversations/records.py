"""What is stored about a conversation. The keys in `to_stored` are data: never rename one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from receipt_core.budget import Json


class FileVersion(NamedTuple):
    """One version of a file, and where its content can be had."""

    fingerprint: str | None  # None if the file does not exist
    commit: str | None = None
    blob: str | None = None  # the key of content that was never committed


class ReadingStart(NamedTuple):
    """How much of a scan had been read when the conversation began."""

    reads: int
    credits: int
    source: str


class WorktreeState(NamedTuple):
    """Where another worktree of the repository stands."""

    commit: str | None
    uncommitted_digest: str


class GitPosition(NamedTuple):
    """What is needed to tell later which commits the agent made."""

    commit: str  # HEAD at the start, or at the latest prompt
    branch: str | None
    known_tips: Sequence[str]  # what is reachable from these existed before the conversation


class StartState(NamedTuple):
    """What a conversation began with, moved past the changes that others made between its turns."""

    root: str
    commit: str | None
    tree: str  # the digest of a stored snapshot
    settings: Mapping[str, str]  # the policy and the gate's settings, by file name
    trusted_settings: Mapping[str, str]  # the same, without what the agent pulled or checked out
    versions: Mapping[str, FileVersion]  # by path; these overrule `tree` and `commit`
    readings: Mapping[str, ReadingStart]  # by state folder
    worktrees: Mapping[str, WorktreeState]  # by top folder
    position: GitPosition | None
    uncommitted_tests: Mapping[str, Sequence[Sequence[Any]]]  # only the first release stored these

    def to_stored(self) -> Json:
        """Return the JSON that the store keeps."""
        stored: Json = {
            "root": self.root,
            "commit": self.commit,
            "tree": self.tree,
            "settings": dict(self.settings),
            "trusted_settings": dict(self.trusted_settings),
            "versions": {
                path: [version.fingerprint, version.commit, version.blob]
                for path, version in self.versions.items()
            },
            "reviews": {
                state: [reading.reads, reading.credits, reading.source]
                for state, reading in self.readings.items()
            },
            "worktrees": {
                top: [worktree.commit or "", worktree.uncommitted_digest]
                for top, worktree in self.worktrees.items()
            },
            "uncommitted_tests": dict(self.uncommitted_tests),
        }
        if self.position:
            stored["position"] = {
                "commit": self.position.commit,
                "branch": self.position.branch,
                "known_tips": list(self.position.known_tips),
            }
        return stored

    @classmethod
    def from_stored(cls, stored: Json) -> "StartState":
        """Read what this release or an earlier one stored."""
        trusted = "trusted_settings" if "trusted_settings" in stored else "settings"
        position = None
        if "position" in stored:
            position = GitPosition(
                commit=stored["position"]["commit"],
                branch=stored["position"]["branch"],
                known_tips=stored["position"]["known_tips"],
            )
        return cls(
            root=stored["root"],
            commit=stored["commit"],
            tree=stored["tree"],
            settings=stored["settings"],
            trusted_settings=stored[trusted],
            versions={
                path: FileVersion(fingerprint=fingerprint, commit=commit, blob=blob)
                for path, (fingerprint, commit, blob) in stored.get("versions", {}).items()
            },
            readings={
                state: ReadingStart(reads=reads, credits=credits, source=source)
                for state, (reads, credits, source) in stored["reviews"].items()
            },
            worktrees={
                top: WorktreeState(commit=commit or None, uncommitted_digest=uncommitted)
                for top, (commit, uncommitted) in stored["worktrees"].items()
            },
            position=position,
            uncommitted_tests=stored["uncommitted_tests"],
        )


class RestState(NamedTuple):
    """The project as the agent left it. What differs at the next prompt is not the agent's work."""

    tree: str
    settings: Mapping[str, str]

    def to_stored(self) -> Json:
        """Return the JSON that the store keeps."""
        return {"tree": self.tree, "settings": dict(self.settings)}

    @classmethod
    def from_stored(cls, stored: Json) -> "RestState":
        """Read what `to_stored` returned."""
        return cls(tree=stored["tree"], settings=stored["settings"])


class StopState(NamedTuple):
    """What the stop hook remembers of one conversation in one client."""

    blocks: int = 0  # in a row, in this turn
    released_at: str | None = None  # a digest of the unverified work with which the agent left
    notified: Sequence[str] = ()  # keys of what the user has been told
    old_failures: Sequence[str] = ()  # checks that have blocked once for failing as on the base
    message_length: int = 0  # of the final message at the latest stop
    message_digest: str = ""

    def to_stored(self) -> Json:
        """Return the JSON that the store keeps."""
        return {
            "blocked": self.blocks,
            "let_go_at": self.released_at,
            "told": list(self.notified),
            "old_failures": list(self.old_failures),
            "message_length": self.message_length,
            "message_digest": self.message_digest,
        }

    @classmethod
    def from_stored(cls, stored: Json) -> "StopState":
        """Read what this release or an earlier one stored."""
        return cls(
            blocks=stored["blocked"],
            released_at=stored["let_go_at"],
            notified=stored["told"],
            old_failures=stored.get("old_failures", ()),
            message_length=stored.get("message_length", 0),
            message_digest=stored.get("message_digest", ""),
        )


class ShellRun(NamedTuple):
    """A command that is running in the agent's shell, between the hooks before and after it."""

    folder: str  # where it runs, after its own `cd`
    tickets: Mapping[str, str]  # from `begin_run`, for each check that it runs

    def to_stored(self) -> Json:
        """Return the JSON that the store keeps."""
        return {"folder": self.folder, "tickets": dict(self.tickets)}

    @classmethod
    def from_stored(cls, stored: Json) -> "ShellRun":
        """Read what `to_stored` returned."""
        return cls(folder=stored["folder"], tickets=stored["tickets"])
