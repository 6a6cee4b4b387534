"""What joins outside files to the catalog. Each face calls these, and adds only presentation."""
