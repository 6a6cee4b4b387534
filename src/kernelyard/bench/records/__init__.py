"""A measurement as the index stores it. What is hashed here is frozen by tests."""
