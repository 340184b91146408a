"""Starting a Python tool in the project's own environment."""

from collections.abc import Sequence

from failure_lens.policy.scaffold.ecosystems.python.launchers.base import Launcher, own_venv
from failure_lens.policy.scaffold.ecosystems.python.launchers.hatch import Hatch
from failure_lens.policy.scaffold.ecosystems.python.launchers.installed import (
    PDM,
    POETRY,
    Installed,
)
from failure_lens.policy.scaffold.ecosystems.python.launchers.uv import PROJECT_COMMANDS, Uv
from failure_lens.policy.scaffold.ecosystems.python.launchers.venv import Venv
from failure_lens.policy.scaffold.ecosystems.python.manifest import Manifest
from failure_lens.policy.scaffold.habits import Habits
from failure_lens.policy.scaffold.project import is_on_path, table


def choose(
    manifest: Manifest, members: Sequence[Manifest], habits: Habits, programs: Sequence[str]
) -> Launcher:
    """Choose the launcher that the project shows signs of. A lock file is the surest sign."""
    folder = manifest.folder
    tools = manifest.tools
    if folder.first("uv.lock") and folder.first("pyproject.toml"):
        return Uv(manifest, members, habits, programs)
    if folder.first("poetry.lock"):
        return Installed(POETRY, manifest)
    if folder.first("pdm.lock"):
        return Installed(PDM, manifest)
    if not own_venv(manifest):
        is_uv_in_ci = any(each.words[:2] in PROJECT_COMMANDS for each in habits.in_ci(folder))
        if manifest.pyproject and ("uv" in tools or is_uv_in_ci):
            return Uv(manifest, members, habits, programs)
        if "poetry" in tools:
            return Installed(POETRY, manifest)
        if table(tools, "pdm").keys() & {"dev-dependencies", "scripts"}:
            return Installed(PDM, manifest)
        if manifest.hatch_environments.keys() - {"docs"}:
            return Hatch(manifest)
        if "dependency-groups" in manifest.pyproject and is_on_path("uv"):
            return Uv(manifest, members, habits, programs)
    return Venv(manifest, programs)
