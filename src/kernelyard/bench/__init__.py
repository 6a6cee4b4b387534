"""Judges and times kernels. docs/judge.md explains the method."""
