"""Labels, and what is fitted and cached from them."""
