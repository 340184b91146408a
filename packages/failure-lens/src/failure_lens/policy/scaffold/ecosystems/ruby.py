"""Ruby."""

import re
from collections.abc import Iterator
from dataclasses import replace

from failure_lens.policy.scaffold.candidates import Candidate
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import Folder
from failure_lens.policy.scaffold.tools import ToolUse, use

MANIFESTS = ("Gemfile",)

_GEM = re.compile(r"""(?m)(?:^ *gem |_dependency[ (]|^ {4}(?=\S+ \())["']?([\w-]+)""")
_BUNDLER = ("bundle", "exec")


def find_checks(folder: Folder, habits: Habits) -> Iterator[Candidate]:
    """Propose RSpec or Minitest, and the linter that the bundle has."""
    files = ["Gemfile", "Gemfile.lock", *folder.matching("/*.gemspec")]
    gems = set(_GEM.findall("\n".join(map(folder.text, files))))
    source = folder.from_root("Gemfile")
    for suite in _suites(folder):
        ci_only = habits.need_services(folder, suite.tool.name)
        yield replace(Candidate.of_tool(folder, suite, source, _BUNDLER), ci_only=ci_only)
    if folder.first("bin/rails") and folder.matching("/test/system/**/*_test.rb"):
        system_tests = Candidate.of(folder, "tests", [*_BUNDLER, "rails", "test:system"], source)
        yield replace(system_tests, label="system", ci_only=True)

    if "standard" in gems:
        yield Candidate.of_tool(folder, use("standardrb", "--no-fix"), source, _BUNDLER)
    elif folder.first(".rubocop.yml"):
        settings = folder.from_root(".rubocop.yml")
        if any(gem.startswith("rubocop") for gem in gems):
            yield Candidate.of_tool(folder, use("rubocop"), settings, _BUNDLER)
        else:
            folder.note_missing("rubocop", settings)

    if not folder.first("Gemfile.lock"):
        folder.needs_setup("bundle", "install")


def _suites(folder: Folder) -> Iterator[ToolUse]:
    if folder.first(".rspec") or folder.matching("/spec/**/*_spec.rb"):
        yield use("rspec")
    if not folder.matching("/test/**/*.rb"):
        return
    if folder.first("bin/rails"):
        yield use("rails test")
    elif folder.first("Rakefile"):
        yield use("rake", "test")
