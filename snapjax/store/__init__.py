"""The model folder, its formats and their migrations. docs/model-format.md describes each file."""
