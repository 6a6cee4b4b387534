"""From a typed query to the runs that answer it."""
