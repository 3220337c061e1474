"""What runs on the board. The laptop copies these files; it does not import them."""
