"""Speed measurements. docs/performance.md has their figures and how to run them."""
