"""Fixtures for the emulated boards."""
