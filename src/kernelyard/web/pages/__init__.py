"""The pages. Each renders the same body that the API gives."""

from kernelyard.web.pages import browsing, comparing, finding, runs, syndication

ROUTES = [
    route
    for module in (runs, finding, browsing, comparing, syndication)
    for route in module.router.routes
]
