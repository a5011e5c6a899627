"""Random labelled worlds and the sensors that scan them, for pretraining, the demo and the tests."""
