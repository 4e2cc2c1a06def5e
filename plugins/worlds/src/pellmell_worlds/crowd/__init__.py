"""The parts of the `crowd` world. A point or a velocity on the plane is a complex number."""
