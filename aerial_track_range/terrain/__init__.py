"""The ground: its landmarks, and the surface through them."""
