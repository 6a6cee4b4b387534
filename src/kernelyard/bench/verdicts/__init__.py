"""Whether an answer is right, as pure functions of arrays."""
