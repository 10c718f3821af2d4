"""The real daemon driven on mock pins."""
