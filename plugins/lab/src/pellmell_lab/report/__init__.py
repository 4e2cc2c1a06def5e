"""Results as a table, a CSV file, a plot and a page."""
