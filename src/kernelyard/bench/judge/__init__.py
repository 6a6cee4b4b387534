"""The process that holds the answers, the secret and the clock, and never loads a solution."""
