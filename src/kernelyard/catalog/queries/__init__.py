"""Reads of the catalog. Each returns the body that the API, pages and commands all show."""
