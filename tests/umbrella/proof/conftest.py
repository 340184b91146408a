import pytest

from umbrella.proof import old_failures


@pytest.fixture(autouse=True)
def _one_retry(monkeypatch):
    """These failures are steady, so more retries would only take time."""
    monkeypatch.setattr(old_failures, "_MAX_RETRIES", 1)
