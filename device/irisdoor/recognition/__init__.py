"""The pure recognition stages joined to the shipped models."""
