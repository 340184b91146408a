import pytest

from tests.clients.real_clients import CLIENTS
from tests.clients.session import Workplace
from tests.support import policy, repository
from tests.umbrella.conftest import GOOD, TESTS

FILES = {
    "failure-lens.toml": policy(tests={"argv": ["python3", "-B", "-m", "unittest"]}),
    "calc.py": GOOD,
    "test_calc.py": TESTS,
    "docs/README.md": "# Calc\n",
}


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def workplace(request, tmp_path):
    project = repository(tmp_path.resolve() / "calc", FILES)
    return Workplace(request.param, project, tmp_path / "home")
