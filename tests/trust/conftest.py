from opencl.conftest import driver  # noqa: F401
