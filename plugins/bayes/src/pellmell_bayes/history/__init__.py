"""The memory `history`: rates of change, and objects out of sight."""
