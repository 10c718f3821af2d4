"""Rendered eyes, replayed frames and a simulated door."""
