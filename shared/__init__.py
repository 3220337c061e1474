"""Integer arithmetic and the line protocol, for board and laptop alike."""
