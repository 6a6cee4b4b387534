"""/api/v1, in the shapes of KernelIndex's contract."""

from kernelyard.web.api import artifacts, browsing, exports, runs, searching

ROUTES = [
    route
    for module in (runs, searching, browsing, artifacts, exports)
    for route in module.router.routes
]
