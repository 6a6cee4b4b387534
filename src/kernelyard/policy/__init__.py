"""The rules of comparison, ranking and evidence, as pure functions of plain facts."""
