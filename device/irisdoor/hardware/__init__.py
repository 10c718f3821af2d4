"""Camera, relay, inputs and lights."""
