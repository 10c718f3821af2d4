"""The door process, the reader process and the wiring between them."""
