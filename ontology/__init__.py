"""The vocabulary, the shapes that guard it, and the names of things."""
