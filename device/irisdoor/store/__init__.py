"""The encrypted database: people, eyes and the audit log."""
