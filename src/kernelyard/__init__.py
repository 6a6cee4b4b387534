"""Kernelyard: which kernel is fastest for your work, and how we know."""

from kernelyard.version import __version__

__all__ = ["__version__"]
