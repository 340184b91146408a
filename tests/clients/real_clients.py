"""How to start each client offline, and how its model's API spells a reply.

Each may use its shell without asking. None is given leave to call our tools: `init` must do that.
"""

import json

import tomlkit

from tests.clients.steps import ClientTool, Receipts, Say, Shell
from tests.support import ROOT, write

KEY = "not-a-real-key"
PROMPT = "Work on the project."


class ClaudeCode:
    name = "claude-code"
    program = "@anthropic-ai/claude-code-linux-*/claude"
    endpoint = r"/v1/messages(\?|$)"
    plugin_commands = (
        ("plugin", "validate", str(ROOT)),
        ("plugin", "marketplace", "add", str(ROOT)),
        ("plugin", "install", "receipts@receipts"),
    )

    def prepare(self, home, project):
        trusted = {"projects": {str(project): {"hasTrustDialogAccepted": True}}}
        write(home, {".claude.json": json.dumps(trusted)})

    def environment(self, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MCP_CONNECT_TIMEOUT_MS": "60000",  # on a busy machine our server may take over 5 s
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def arguments(self, url, resume):
        output = ["--output-format", "stream-json", "--verbose"]
        permissions = ["--permission-mode", "default", "--allowedTools", "Bash,Read"]
        return ["-p", PROMPT, *output, *permissions, *(["--continue"] if resume else [])]

    def offers_tools(self, request):
        return bool(request.get("tools"))

    def reply(self, step, call_id):
        if isinstance(step, Say):
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step.text}
            reason = "end_turn"
        else:
            call = self._call(step)
            block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
            reason = "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"message_{call_id}", "role": "assistant", "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": {"type": "message", "model": "script", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]

    def _call(self, step):
        if isinstance(step, Shell):
            return ClientTool("Bash", {"command": step.command})
        if isinstance(step, Receipts):
            return ClientTool(f"mcp__receipts__{step.tool}", step.arguments)
        return step


class Codex:
    name = "codex"
    program = "@openai/codex-linux-*/vendor/*/bin/codex"
    endpoint = r"/responses$"
    plugin_commands = (
        ("plugin", "marketplace", "add", str(ROOT)),
        ("plugin", "add", "receipts@receipts"),
    )

    def prepare(self, home, project):
        provider = {"name": "script", "env_key": "SCRIPT_KEY", "wire_api": "responses"}
        configuration = {
            "check_for_update_on_startup": False,
            "model_provider": "script",
            "model_providers": {"script": provider | {"request_max_retries": 0}},
            "analytics": {"enabled": False},
            "features": {"apps": False, "remote_plugin": False, "daemon_auto_start": False},
            "projects": {str(project): {"trust_level": "trusted"}},
        }
        write(home, {".codex/config.toml": tomlkit.dumps(configuration)})

    def environment(self, url):
        return {"SCRIPT_KEY": KEY}

    def arguments(self, url, resume):
        provider = ["-c", f'model_providers.script.base_url="{url}/v1"']
        # Only its interactive screen can trust a hook, and these hooks are the test's own.
        options = ["--json", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"]
        return [*provider, "exec", *options, *(["resume", "--last"] if resume else []), PROMPT]

    def offers_tools(self, request):
        return any(part.get("tools") for part in [request, *request["input"]])

    def reply(self, step, call_id):
        if isinstance(step, Say):
            content = [{"type": "output_text", "text": step.text}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            item = {"type": "custom_tool_call", "call_id": call_id, "input": self._script(step)}
            item |= {"namespace": "functions", "name": "exec"}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return [
            {"type": "response.created", "response": {"id": call_id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
        ]

    def _script(self, step):
        """Codex's model reaches every tool from JavaScript, and sees what that prints."""
        if isinstance(step, Shell):
            return f"text(await tools.exec_command({json.dumps({'cmd': step.command})}))"
        if isinstance(step, Receipts):
            return f"text(await tools.mcp__receipts__{step.tool}({json.dumps(step.arguments)}))"
        return step.arguments


class Gemini:
    name = "gemini"
    program = ".bin/gemini"
    endpoint = r":streamGenerateContent"
    plugin_commands = (("extensions", "install", str(ROOT / "plugins/gemini"), "--consent"),)

    def prepare(self, home, project):
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "tools": {"allowed": ["run_shell_command"]},
        }
        trusted = dict.fromkeys([str(project), str(ROOT)], "TRUST_FOLDER")
        write(home / ".gemini", {"settings.json": json.dumps(settings)})
        write(home / ".gemini", {"trustedFolders.json": json.dumps(trusted)})

    def environment(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}

    def arguments(self, url, resume):
        return ["-p", PROMPT, *(["--resume", "latest"] if resume else [])]

    def offers_tools(self, request):
        return any(tool.get("functionDeclarations") for tool in request.get("tools", []))

    def reply(self, step, call_id):
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            call = self._call(step)
            part = {"functionCall": {"id": call_id, "name": call.name, "args": call.arguments}}
        content = {"role": "model", "parts": [part]}
        return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

    def _call(self, step):
        if isinstance(step, Shell):
            return ClientTool("run_shell_command", {"command": step.command})
        if isinstance(step, Receipts):
            # Gemini CLI adds this argument to every tool's schema, so its models send it.
            arguments = {"wait_for_previous": True, **step.arguments}
            return ClientTool(f"mcp_receipts_{step.tool}", arguments)
        return step


CLIENTS = (ClaudeCode(), Codex(), Gemini())
