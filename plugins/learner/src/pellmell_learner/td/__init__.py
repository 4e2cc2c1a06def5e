"""The filter `td`: its replay memory, the values that it learns, and the update."""
