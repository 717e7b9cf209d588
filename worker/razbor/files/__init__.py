"""Tables and task files as people save them, and results as people open them."""
