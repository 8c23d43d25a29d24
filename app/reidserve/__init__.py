"""Person re-identification as a service."""

import os

from reidserve.host.cores import cpu_quota

# Libraries read these when they are first imported.

# ONNX Runtime would report its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Our locator takes this package's kernels. The rest are Numba's own, for any other package's.
os.environ.setdefault(
    "NUMBA_CACHE_LOCATOR_CLASSES",
    "reidserve.host.kernel_cache.KernelLocator,UserProvidedCacheLocator,InTreeCacheLocator,"
    "UserWideCacheLocator,IPythonCacheLocator,ZipCacheLocator",
)

# BLAS, faiss and torch would start a thread for each of the host's cores, whatever the quota.
if _quota := cpu_quota():
    os.environ.setdefault("OMP_NUM_THREADS", str(_quota))
