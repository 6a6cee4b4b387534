"""Pages and the HTTP API: thin faces over the catalog's queries."""
