"""Whether the stop hook may run a project's checks."""

from umbrella.hooks.call import HookCall
from umbrella.hooks.places import Place, launch_folder
from umbrella.project.root import Project


def may_run_checks(call: HookCall, place: Place) -> bool:
    """Tell whether the user has allowed it, and for this project.

    The agent may have walked into another one, such as a stranger's that it cloned.
    """
    if call.arguments.plugin:
        from umbrella.clients.plugins import may_execute

        return may_execute(place.project)
    if not call.arguments.run or place.error:
        return False
    origin = place.conversation.root if place.conversation else launch_folder(call.event)
    if origin is None:
        return True
    return origin.is_dir() and Project(origin, here=origin).main_root == place.project.main_root
