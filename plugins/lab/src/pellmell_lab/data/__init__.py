"""Users' own files: linking detections into tracks, and learning from logs."""
