"""Installing, checking and commissioning a door."""
