import pytest
from doctor.machines import Machine


@pytest.fixture
def machine(run):
    return Machine(run)
