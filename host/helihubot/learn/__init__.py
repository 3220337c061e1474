"""The learning rules, and choosing and scoring a model."""
