"""Problem, solution and trace files. Nothing here runs their code."""
