"""PHP."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder, strings, table
from failure_lens.policy.scaffold.tools import ToolUse, use

MANIFESTS = ("composer.json",)


class _Package(NamedTuple):
    """A package that brings a tool, and the settings that show it to be in use, if it needs any."""

    name: str
    tool_use: ToolUse
    settings: str = ""


# Both runners would otherwise write a file into the project.
_NO_CACHE = "--do-not-cache-result"
_RUNNERS = (
    _Package("pestphp/pest", use("pest", _NO_CACHE)),
    _Package("phpunit/phpunit", use("phpunit", _NO_CACHE)),
)
_LINTERS = (
    _Package("phpstan/phpstan", use("phpstan", "analyse", "--no-progress"), "/phpstan*.neon*"),
    _Package("larastan/larastan", use("phpstan", "analyse", "--no-progress"), "/phpstan*.neon*"),
    _Package("vimeo/psalm", use("psalm", "--no-progress"), "/psalm.xml*"),
    _Package("squizlabs/php_codesniffer", use("phpcs"), "/*phpcs.xml*"),
    _Package(
        "friendsofphp/php-cs-fixer",
        use("php-cs-fixer fix", "--using-cache=no"),
        "/.php-cs-fixer*.php",
    ),
    _Package("laravel/pint", use("pint")),
)


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Propose the tools that Composer installs."""
    manifest = folder.json("composer.json")
    required = table(manifest, "require") | table(manifest, "require-dev")
    config = table(manifest, "config")
    vendor = "".join(strings(config.get("vendor-dir"))) or "vendor"
    programs = "".join(strings(config.get("bin-dir"))) or f"{vendor}/bin"

    runners = [runner for runner in _RUNNERS if runner.name in required]
    if not runners and folder.matching("/phpunit*.xml*"):
        runners = [_RUNNERS[-1]]  # a framework's package brings it
    packages = runners[:1]
    for linter in _LINTERS:
        if linter.name in required and (not linter.settings or folder.matching(linter.settings)):
            packages.append(linter)

    for package in packages:
        candidate = Candidate.of_tool(folder, package.tool_use, folder.from_root("composer.json"))
        program, *arguments = candidate.argv
        ci_only = package in runners and habits.need_services(folder, program)
        yield replace(candidate, argv=(f"{programs}/{program}", *arguments), ci_only=ci_only)
    if packages and not folder.exists(vendor):
        folder.needs_setup("composer", "install")
