"""Choosing one hook to act, where a client runs ours from several places."""

import os
from pathlib import Path

from umbrella import clients
from umbrella.hooks.call import HookCall


def is_left_to_another_hook(call: HookCall) -> bool:
    """Tell whether the client calls a hook for this event that takes precedence over this one.

    Its own project hooks come first, then those that it borrows from other clients, then a plugin.
    """
    client = call.client
    arguments = call.arguments
    if client.name == arguments.client and not arguments.plugin:
        return False
    folder = call.event.launch_folder or call.event.folders[0]
    if not os.path.isdir(folder):
        return False
    from umbrella.clients.plugins import project_has_hook

    for name in (client.name, *client.also_runs_hooks_of):
        if name == arguments.client and not arguments.plugin:
            break
        if project_has_hook(clients.load(name), call.hook, Path(folder)):
            return True
    return False
