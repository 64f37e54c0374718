"""Prints a digest of each of several pyopencl results."""

import hashlib

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from pyopencl.clrandom import PhiloxGenerator
from pyopencl.scan import InclusiveScanKernel

COUNT = 1_000_003


def show(name, array):
    print(name, hashlib.sha256(array.get().tobytes()).hexdigest())


context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
generator = np.random.default_rng(1)
floats = cl_array.to_device(queue, generator.random(COUNT, np.float32))
integers = cl_array.to_device(queue, generator.integers(100, size=COUNT, dtype=np.int32))

show("elementwise", 2 * floats + 1)
show("sum", cl_array.sum(floats))
show("dot", cl_array.dot(floats, floats))
floats += floats
show("in place", floats)
show("scan", InclusiveScanKernel(context, np.int32, "a + b", neutral="0")(integers))
show("philox", PhiloxGenerator(context, seed=1).uniform(queue, COUNT, np.float32))
