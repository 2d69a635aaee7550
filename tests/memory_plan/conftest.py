import pytest

from tests.memory_plan.samples import SOURCES, limits


@pytest.fixture
def shop(machine):
    """A project with five small folders, whose memory files are RED from 400 tokens."""
    return machine.write(SOURCES | limits(memory_file_size=400))
