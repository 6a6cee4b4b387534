"""Starting, stopping and watching code that the judge does not trust."""
