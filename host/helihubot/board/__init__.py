"""Talking to a board: ports, the line protocol, flashing."""
