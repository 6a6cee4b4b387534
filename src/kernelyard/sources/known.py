"""The sources that files other than exports are credited to."""

from kernelyard.manifest.bundle import SourceEntry

COMMUNITY = SourceEntry(slug="community", kind="community", name="Community submissions")
SOL_EXECBENCH = SourceEntry(slug="sol-execbench", kind="leaderboard", name="NVIDIA SOL-ExecBench")
