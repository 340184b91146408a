"""Headless Chromium, kept off the network."""

import os
import shutil
import subprocess
import tempfile

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

_QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


def browse(page, *flags):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        own = [
            *(f"--{flag}" for flag in _QUIET.split()),
            "--hide-scrollbars",
            f"--user-data-dir={profile}",
        ]
        own += ["--no-sandbox"] * (
            hasattr(os, "geteuid") and os.geteuid() == 0
        )  # it refuses to sandbox root
        argv = [CHROMIUM, *own, *flags, page.as_uri()]
        return subprocess.run(
            argv, capture_output=True, encoding="utf-8", check=True, timeout=120
        ).stdout
