"""Words and figures for people, as pure functions. Every face shows the same ones."""
