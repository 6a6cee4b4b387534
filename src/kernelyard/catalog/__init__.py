"""The database: tables, migrations, `publish` and queries. All SQL is in this package."""
