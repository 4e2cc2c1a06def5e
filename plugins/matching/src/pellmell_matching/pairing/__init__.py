"""Finding the candidates for each object, and choosing among them."""
