"""What the user looks at: summaries, the report and the monitor."""
