"""npm, pnpm, Yarn and Bun."""

from typing import NamedTuple

from failure_lens.policy.scaffold.project import Folder

Argv = tuple[str, ...]


class Manager(NamedTuple):
    """A package manager, and how it is asked for each thing."""

    name: str
    lock_files: tuple[str, ...]
    run_program: Argv  # an installed package's, and never one that it would have to download
    run_shell_line: Argv
    folder_option: str  # for `run`, to run another package's script

    def run_script(self, name: str) -> Argv:
        """Return the command that runs a script. `bun test` would start Bun's own runner."""
        if name == "test" and self.name != "bun":
            return (self.name, "test")
        return (self.name, "run", name)


_NPX_LINE = ("npx", "-c")
_MANAGERS = (
    Manager("pnpm", ("pnpm-lock.yaml",), ("pnpm", "exec"), ("pnpm", "-c", "exec"), "--dir"),
    Manager("yarn", ("yarn.lock",), ("yarn", "run"), _NPX_LINE, "--cwd"),
    Manager("bun", ("bun.lock", "bun.lockb"), ("bun", "run"), ("bun", "exec"), "--cwd"),
    Manager("npm", ("package-lock.json",), ("npx", "--no-install"), _NPX_LINE, "--prefix"),
)
BY_NAME = {manager.name: manager for manager in _MANAGERS}


def of_project(folder: Folder) -> Manager:
    """Return the manager that a project names, or else the one whose files it has."""
    for each in folder.upwards():
        named = str(each.json("package.json").get("packageManager")).partition("@")[0]
        if named in BY_NAME:
            return BY_NAME[named]
        for manager in _MANAGERS:
            if each.first(*manager.lock_files):
                return manager
        if each.first("pnpm-workspace.yaml"):
            return BY_NAME["pnpm"]
    return BY_NAME["npm"]


def install_command(manager: Manager, folder: Folder) -> Argv:
    """Return the command that installs a project's packages."""
    if manager.name == "npm" and folder.first(*manager.lock_files):
        return ("npm", "ci")
    return (manager.name, "install")
