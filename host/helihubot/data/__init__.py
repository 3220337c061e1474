"""Reading and recording sensor logs."""
