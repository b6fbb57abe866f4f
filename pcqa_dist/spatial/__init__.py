"""Points in spatial order, and exact neighbour search among them."""
