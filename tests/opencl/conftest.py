import pytest
from opencl.drivers import DRIVERS, Suite, use_driver


@pytest.fixture(params=DRIVERS)
def driver(request, run):
    """Runs the test on each real OpenCL driver."""
    use_driver(run, request.param)
    return request.param


@pytest.fixture
def suite(run):
    return Suite(run)
