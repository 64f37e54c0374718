from opencl.conftest import driver, pocl  # noqa: F401
