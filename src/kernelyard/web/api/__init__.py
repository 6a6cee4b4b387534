"""/api/v1, in the shapes of KernelIndex's contract."""

from kernelyard.web.api import browsing, exports, runs, searching

ROUTES = [
    route for module in (runs, searching, browsing, exports) for route in module.router.routes
]
