import pytest
from hypothesis import settings

from tests.machine import Machine

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
