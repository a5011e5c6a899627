"""The network that knows what the world looks like: its weights, its classes, and how it is trained."""
