"""Pictures of what an agent sees and thinks."""
