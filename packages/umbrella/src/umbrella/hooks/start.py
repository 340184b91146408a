"""`hook start`: record, once, what a conversation began with."""

from receipt_core.budget import Json
from umbrella.clients.base import Client
from umbrella.conversations import lookup, recording
from umbrella.hooks.payload import Payload, launch_folder, projects_of


def answer(said: Payload, client: Client) -> Json:
    for project in projects_of(said) if said.conversation else ():
        known = lookup.find(said.conversation or "", project, launch_folder())
        if not known or (len(said.folders) > 1 and known.root != project.root):
            recording.begin(said.conversation or "", project)
    return {}
