"""The MCP server, a thin face over the catalog's queries."""
